export const remoteTables = `
  CREATE TABLE browser_identities (id TEXT PRIMARY KEY, body TEXT NOT NULL);
  INSERT INTO browser_identities VALUES ('default', '{"id":"default","name":"default","description":""}');
`;
