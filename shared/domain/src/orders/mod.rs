//! Orders, the accounts that hold them, and the gate.
