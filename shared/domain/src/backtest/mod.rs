//! Strategies replayed on daily bars.
