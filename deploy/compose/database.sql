-- Runs once, on an empty volume. The password goes to a role that only owns its database; the superuser keeps none.
\getenv password POSTGRES_PASSWORD
CREATE ROLE inquest LOGIN PASSWORD :'password';
CREATE DATABASE inquest OWNER inquest ENCODING 'UTF8';
ALTER ROLE postgres PASSWORD NULL;
