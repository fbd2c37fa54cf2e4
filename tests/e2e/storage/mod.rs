//! Keys, retention, backups and saved formats, on either database.

mod keys;
mod rotation;
mod backups;
mod formats;
mod moving;
mod saved;
mod retention;
