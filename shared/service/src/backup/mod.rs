//! Moving and removing what is stored.
