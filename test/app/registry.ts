// An npm registry on loopback, with OpenCode's own manifest and install script, and a stand-in for its large program.
import { execFileSync } from "node:child_process";
import { once } from "node:events";
import { mkdtempSync, readFileSync } from "node:fs";
import { createServer } from "node:http";
import type { AddressInfo } from "node:net";
import { join } from "node:path";
import { onTestFinished } from "vitest";
import { repositoryRoot, writeFile } from "../kit/machine.ts";

const ownCopy = (name: string) =>
  readFileSync(join(repositoryRoot, "test/other-agents/node_modules/opencode-ai", name), "utf8");

export async function startRegistry(scratch: string) {
  const answers = new Map<string, string | Buffer>();
  const server = createServer(({ url }, response) =>
    response.writeHead(answers.has(url!) ? 200 : 404).end(answers.get(url!) ?? "{}"),
  );
  await once(server.listen(0, "127.0.0.1"), "listening");
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;

  function publish(manifest: { name: string; version: string }, files: Record<string, string>) {
    const { name, version } = manifest;
    const folder = mkdtempSync(join(scratch, "package-"));
    for (const [path, content] of Object.entries({ "package.json": JSON.stringify(manifest), ...files }))
      writeFile(join(folder, "package", path), content, 0o755);
    const versions = { [version]: { ...manifest, dist: { tarball: `${url}/${name}.tgz` } } };
    answers.set(`/${name}`, JSON.stringify({ name, "dist-tags": { latest: version }, versions }));
    answers.set(`/${name}.tgz`, execFileSync("tar", ["-czf", "-", "-C", folder, "package"]));
  }

  const manifest = JSON.parse(ownCopy("package.json"));
  return {
    /** Makes npm use this registry, and none of the machine's settings. */
    variables: {
      npm_config_registry: url,
      npm_config_globalconfig: join(scratch, "no-npmrc"),
      npm_config_offline: "false",
      npm_config_update_notifier: "false",
    },
    /** The package that is asked for by name. Its program is a placeholder until its script has run. */
    publishInstaller: () =>
      publish(manifest, { "postinstall.mjs": ownCopy("postinstall.mjs"), "bin/opencode.exe": "#!/bin/sh\nexit 1\n" }),
    publishProgram: (script: string) =>
      publish(
        { name: `opencode-${process.platform}-${process.arch}`, version: manifest.version },
        { "bin/opencode": script },
      ),
  };
}
