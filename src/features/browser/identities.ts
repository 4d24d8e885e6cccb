import { CockpitError, invalidArgument } from "../../contract/errors.ts";
import type { IdentityView } from "../../contract/operations/browser-identities.ts";
import type { Database } from "../../store/database.ts";

/** Tasks refer to an identity by name. Its profile is stored under its id, so renaming does not move it. */
export type Identity = Omit<IdentityView, "taskIds">;

/** Both the id and the name of the identity that always exists. */
export const DEFAULT_IDENTITY = "default";

export class Identities {
  constructor(private readonly database: Database) {}

  /** Oldest first. */
  all(): Identity[] {
    return this.database.documents("SELECT body FROM browser_identities ORDER BY rowid");
  }

  find(nameOrId: string): Identity {
    const identity = this.matching(nameOrId);
    if (identity) return identity;
    throw new CockpitError(
      "browser_identity_not_found",
      `There is no Browser Identity ${nameOrId}. See \`cockpit browser identity list\`.`,
    );
  }

  save(identity: Identity): Identity {
    if ((this.matching(identity.name) ?? identity).id !== identity.id) {
      throw invalidArgument(`There is a Browser Identity ${identity.name} already. Choose another name.`);
    }
    const sql = "INSERT INTO browser_identities VALUES (?, ?) ON CONFLICT (id) DO UPDATE SET body = excluded.body";
    this.database.run(sql, identity.id, JSON.stringify(identity));
    return identity;
  }

  delete(id: string): void {
    this.database.run("DELETE FROM browser_identities WHERE id = ?", id);
  }

  private matching(nameOrId: string): Identity | undefined {
    return this.all().find(({ id, name }) => nameOrId === id || nameOrId === name);
  }
}
