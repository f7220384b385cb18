//! Signing people in to the console.
