"""The database connection and its migrations. Tables live with their features."""
