//! Keys, retention, backups and saved formats, on either database.
