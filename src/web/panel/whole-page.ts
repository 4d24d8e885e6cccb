// Makes one document of a page and its own styles, pictures and fonts, for a frame that can load nothing.
// The frame's sandbox and policy keep the page harmless. This code only makes it look right.
import { limits } from "../../contract/limits.ts";
import { addressOf, type Content, type ReadFile, textOf } from "./file-queries.ts";

/** Null for a reference that is no file, such as an address. `top` is the folder that a leading slash means. */
export function pathOf(reference: string, from: string, top = folderOf(from)): string | null {
  const [encoded = ""] = reference.trim().split(/[?#]/);
  if (encoded === "" || /^([a-z][a-z\d+.-]*:|\/\/)/i.test(encoded)) return null;
  const path = decoded(encoded);
  return path.startsWith("/") ? top + path.slice(1) : folderOf(from) + path;
}

const folderOf = (path: string): string => path.slice(0, path.lastIndexOf("/") + 1);

/** A percent sign that begins no escape stands for itself. */
export function decoded(text: string): string {
  try {
    return decodeURIComponent(text);
  } catch {
    return text;
  }
}

const MOST_FILES = 200;
const POLICY = "default-src 'none'; style-src 'unsafe-inline'; img-src data:; font-src data:; media-src data:";

const CSS_ADDRESS = String.raw`(?:"([^"]*)"|'([^']*)'|([^"'()\s;]+))`;
const CSS_REFERENCE = new RegExp(
  String.raw`/\*[^]*?\*/|@import\s*(?:url\(\s*)?${CSS_ADDRESS}\s*\)?([^;]*);?|url\(\s*${CSS_ADDRESS}\s*\)`,
  "gi",
);

interface WholePage {
  html: string;
  /** Its own files that could not be read, or were over the limits. */
  missing: string[];
}

class Gatherer {
  readonly missing = new Set<string>();
  private readonly files = new Map<string, Promise<Content | null>>();
  private uses = 0;
  private bytes = 0;

  constructor(
    private readonly page: string,
    private readonly readFile: ReadFile,
  ) {}

  /** A data URL for a local file. Any other reference is left as it is, for the policy to allow or block. */
  async address(reference: string, from = this.page): Promise<string> {
    const path = pathOf(reference, from, folderOf(this.page));
    const content = path && (await this.content(path));
    return content ? addressOf(content) + (/#[\w-]+$/.exec(reference)?.[0] ?? "") : reference;
  }

  /** `importers` are the sheets that led here, the nearest last. */
  async sheet(reference: string, media: string, importers: string[] = []): Promise<string> {
    const path = pathOf(reference, importers.at(-1) ?? this.page, folderOf(this.page));
    const content = path && !importers.includes(path) && (await this.content(path));
    if (!content) return "";
    const css = await this.styles(textOf(content.base64), [...importers, path]);
    return media.trim() ? `@media ${media} {\n${css}\n}` : css;
  }

  async styles(css: string, importers: string[] = []): Promise<string> {
    const replacements = await Promise.all(
      [...css.matchAll(CSS_REFERENCE)].map(async ([whole, ...groups]) => {
        const [imported, media = "", used] = [groups.slice(0, 3).join(""), groups[3], groups.slice(4).join("")];
        if (imported) return this.sheet(imported, media, importers);
        const address = used && (await this.address(used, importers.at(-1)));
        return address === used ? whole : `url("${address}")`;
      }),
    );
    // The result may go into a style element, which a literal </style would close.
    return css.replace(CSS_REFERENCE, () => replacements.shift() ?? "").replace(/<\/style/gi, "<\\/style");
  }

  /** A file is read once, but counts each time that it is put in. */
  private async content(path: string): Promise<Content | null> {
    if (!this.files.has(path) && this.files.size < MOST_FILES)
      this.files.set(
        path,
        this.readFile(path).catch(() => null),
      );
    const content = await this.files.get(path);
    const bytes = ((content?.base64.length ?? 0) * 3) / 4;
    if (content && this.bytes + bytes <= limits.previewBytes && ++this.uses <= MOST_FILES * 10) {
      this.bytes += bytes;
      return content;
    }
    this.missing.add(path);
    return null;
  }
}

/** The frame would take `#part` for a part of the app, and show an error page in place of any other link. */
function mendLink(link: Element): void {
  const href = link.getAttribute("href")?.trim() ?? "";
  link.removeAttribute("target");
  if (href.startsWith("#")) return link.setAttribute("href", `about:srcdoc${href}`);
  link.removeAttribute("href");
  link.setAttribute("title", href);
}

export async function wholePage(path: string, readFile: ReadFile): Promise<WholePage> {
  const page = new DOMParser().parseFromString(textOf((await readFile(path)).base64), "text/html");
  const gatherer = new Gatherer(path, readFile);
  const all = (selector: string): Element[] => [...page.querySelectorAll(selector)];
  const rewrite = (selector: string, name: string, change: (value: string) => Promise<string>): Promise<void>[] =>
    all(selector).map(async (element) => element.setAttribute(name, await change(element.getAttribute(name) ?? "")));

  const sheets = "link[rel~=stylesheet i]:not([rel~=alternate i])";
  for (const element of all(`script, base, meta[http-equiv], iframe, picture > source, link:not(${sheets})`))
    element.remove();
  for (const link of all("a[href], area[href]")) mendLink(link);
  for (const image of all("img[srcset]")) {
    if (!image.hasAttribute("src"))
      image.setAttribute("src", image.getAttribute("srcset")?.match(/[^\s,]+/)?.[0] ?? "");
    image.removeAttribute("srcset");
  }
  await Promise.all([
    ...all("style").map(async (style) => {
      style.textContent = await gatherer.styles(style.textContent);
    }),
    ...all(sheets).map(async (link) => {
      const textContent = await gatherer.sheet(link.getAttribute("href") ?? "", link.getAttribute("media") ?? "");
      link.replaceWith(Object.assign(page.createElement("style"), { textContent }));
    }),
    ...rewrite("[style]", "style", (css) => gatherer.styles(css)),
    ...rewrite(":is(img, input, audio, video, source)[src]", "src", (reference) => gatherer.address(reference)),
    ...rewrite("video[poster]", "poster", (reference) => gatherer.address(reference)),
    ...rewrite("image[href]", "href", (reference) => gatherer.address(reference)),
  ]);
  const policy = `<meta http-equiv="Content-Security-Policy" content="${POLICY}">`;
  return { html: `<!doctype html>${policy}${page.documentElement.outerHTML}`, missing: [...gatherer.missing] };
}
