export const webTables = `
  -- Tokens are stored only as hashes.
  CREATE TABLE web_links (token_hash TEXT PRIMARY KEY, expires_at INTEGER NOT NULL);
  CREATE TABLE web_devices (id TEXT PRIMARY KEY, token_hash TEXT NOT NULL UNIQUE, body TEXT NOT NULL);
  CREATE TABLE web_push_keys (body TEXT NOT NULL);
  CREATE TABLE inbox_marks (id TEXT PRIMARY KEY, seq INTEGER NOT NULL);
`;
