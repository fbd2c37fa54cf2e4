//! Several servers and workers on one PostgreSQL database.
