//! Keys, retention, backups and saved formats, on either database.

mod backups;
mod formats;
mod keys;
mod moving;
mod retention;
mod rotation;
mod saved;
