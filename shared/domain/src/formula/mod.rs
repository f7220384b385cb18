//! Rules in the 通达信 formula language.
