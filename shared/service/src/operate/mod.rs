//! Keeping an install well: the audit, the upkeep of market lists, the doctor, and backups.

pub mod backup;
pub mod doctor;
pub mod reconcile;
pub mod records;
pub mod refresh;
