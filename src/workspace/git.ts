import { execFile } from "node:child_process";
import { CockpitError } from "../contract/errors.ts";
import { limits, tooLarge } from "../contract/limits.ts";
import type { Environment } from "../helpers/environment.ts";
import { isFolder } from "./folders.ts";

/** A git hook that calls Cockpit passes these on, and they would point at the wrong repository. */
const REPOSITORY_VARIABLES = /^GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|PREFIX|OBJECT_DIRECTORY)$/;

const FALLBACK_IDENTITY: Environment = {
  GIT_AUTHOR_NAME: "Cockpit",
  GIT_AUTHOR_EMAIL: "cockpit@localhost",
  GIT_COMMITTER_NAME: "Cockpit",
  GIT_COMMITTER_EMAIL: "cockpit@localhost",
};

/** Runs git in one folder. */
export class Git {
  constructor(
    readonly folder: string,
    private readonly environment: Environment,
    private readonly overrides: Environment = {},
  ) {}

  in(folder: string): Git {
    return new Git(folder, this.environment);
  }

  with(overrides: Environment): Git {
    return new Git(this.folder, this.environment, { ...this.overrides, ...overrides });
  }

  /** Commits as the user, or as Cockpit where git knows no user. */
  async withIdentity(): Promise<Git> {
    return (await this.ask("var", "GIT_COMMITTER_IDENT")) === null ? this.with(FALLBACK_IDENTITY) : this;
  }

  output(args: string[], input = ""): Promise<string> {
    const inherited = Object.entries(this.environment).filter(([name]) => !REPOSITORY_VARIABLES.test(name));
    const env = { ...Object.fromEntries(inherited), GIT_OPTIONAL_LOCKS: "0", ...this.overrides };
    const options = { cwd: this.folder, env, maxBuffer: limits.gitOutputBytes };
    return new Promise((resolve, reject) => {
      const child = execFile("git", ["-c", "core.quotePath=false", ...args], options, (error, stdout, stderr) =>
        error ? reject(this.explain(args, error.code, stderr || stdout || error.message)) : resolve(stdout),
      );
      // Git may exit without reading; its exit status then tells why.
      child.stdin?.on("error", () => {}).end(input);
    });
  }

  async run(...args: string[]): Promise<string> {
    return (await this.output(args)).replace(/\n$/, "");
  }

  /** For a question to which a failure is the answer "none". */
  ask(...args: string[]): Promise<string | null> {
    return this.run(...args).catch(() => null);
  }

  /** The entries that git separates with NUL, as `-z` asks. */
  async entries(...args: string[]): Promise<string[]> {
    return (await this.output(args)).split("\0").filter(Boolean);
  }

  commitOf(revision: string): Promise<string | null> {
    return this.ask("rev-parse", "--verify", "--quiet", `${revision}^{commit}`);
  }

  async requireTopFolder(): Promise<string> {
    await this.run("--version");
    const top = await this.ask("rev-parse", "--show-toplevel");
    if (top) return top;
    throw new CockpitError(
      "not_a_git_repository",
      `${this.folder} is not in a git repository. Run \`git init\` there, or use another folder.`,
    );
  }

  private explain(args: string[], code: unknown, cause: string): CockpitError {
    if (!isFolder(this.folder)) {
      return new CockpitError("directory_not_found", `The folder ${this.folder} does not exist. Restore it first.`);
    }
    if (code === "ENOENT") return new CockpitError("git_failed", "git is not on PATH. Install it and try again.");
    if (code === "ERR_CHILD_PROCESS_STDIO_MAXBUFFER") {
      return tooLarge(`The output of git ${args[0]}`, limits.gitOutputBytes, `Use --stat, or git in ${this.folder}.`);
    }
    return new CockpitError("git_failed", `git ${args[0]} failed in ${this.folder}: ${cause.trim()}`);
  }
}
