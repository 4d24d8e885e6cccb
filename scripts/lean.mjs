// Build plugins that keep out of a program what it seldom or never runs, as all that it holds is parsed at each start.

/** Large libraries, each with the name of its own bundle. */
const LIBRARIES = {
  "@xterm/headless": "xterm",
  "@xterm/addon-serialize": "xterm-serialize",
  "file-type": "file-type",
  yaml: "yaml",
  ajv: "ajv",
  "ajv/dist/2020.js": "ajv-2020",
};

const bundleOf = (library) => `library-${LIBRARIES[library]}`;

export const libraryEntryPoints = Object.fromEntries(Object.keys(LIBRARIES).map((name) => [bundleOf(name), name]));

/**
 * Cockpit's own named imports from those libraries become getters, which load the bundle when one is first used.
 * A dependency that imports one keeps its own copy, as it may need the default export.
 */
export const librariesOnFirstUse = {
  name: "libraries-on-first-use",
  setup(bundler) {
    const namespace = "first-use";
    bundler.onResolve({ filter: /^[@a-z]/ }, ({ path, importer }) =>
      Object.hasOwn(LIBRARIES, path) && importer.endsWith(".ts") ? { path, namespace } : null,
    );
    bundler.onResolve({ filter: /./, namespace }, ({ path }) => ({ path, external: true }));
    bundler.onLoad({ filter: /./, namespace }, async ({ path }) => {
      const { default: commonJsExports, ...named } = await import(path);
      const getters = Object.keys({ ...commonJsExports, ...named }).map(
        (name) => `get "${name}"() { return require("./${bundleOf(path)}.cjs")["${name}"]; }`,
      );
      return { contents: `module.exports = { ${getters.join()} };` };
    });
  },
};

/** zod imports its English messages directly, and its index of the other languages is 300 KB. */
export const withoutZodLocales = {
  name: "without-zod-locales",
  setup(bundler) {
    bundler.onLoad({ filter: /zod\/v4\/locales\/index\.js$/ }, () => ({ contents: "export {};" }));
  },
};
