//! A backtest as a page, for the console and for a file of its own.
