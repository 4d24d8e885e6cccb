// What comes along with text that is pasted from a web page or a word processor: mostly characters that look like plain ones.

interface Kind {
  pattern: RegExp;
  name: string;
  plain: string;
  advice: string;
}

const space = (pattern: RegExp, name: string): Kind => ({ pattern, name, plain: " ", advice: "Type a plain space" });
const unseen = (pattern: RegExp, name: string): Kind => ({ pattern, name, plain: "", advice: "Delete it" });
const sign = (pattern: RegExp, name: string, plain: string): Kind => ({
  pattern,
  name,
  plain,
  advice: `Type ${plain}`,
});

/** The first that matches counts. */
const KINDS: Kind[] = [
  space(/[\u00a0\u2007\u202f]/, "a no-break space"),
  space(/\u3000/, "a full-width space"),
  space(/\p{Zs}/u, "a typographic space"),
  { pattern: /[\u0085\u2028\u2029]/, name: "a line separator", plain: "\n", advice: "Type a plain line break" },
  unseen(/[\u200b\u2060\ufeff]/, "a zero-width space"),
  unseen(/\u00ad/, "a soft hyphen"),
  unseen(/\p{Cf}/u, "an invisible character"),
  sign(/[\u201c-\u201e]/, "a curly quotation mark", '"'),
  sign(/[\u2018\u2019]/, "a curly quotation mark", "'"),
  sign(/[\u2010-\u2014\u2212]/, "a typographic dash", "-"),
  sign(/\uff1a/, "a full-width colon", ":"),
  sign(/\uff0c/, "a full-width comma", ","),
  { pattern: /\t/, name: "a tab", plain: "  ", advice: "Type spaces" },
  unseen(/^```\w*$/, "the fence of a Markdown code block"),
];
const ANY = new RegExp(`(?! )(?:${KINDS.map(({ pattern }) => pattern.source).join("|")})`, "gmu");

/** Each suspect costs a reading of the whole text, so only so much is read in all. */
const MOST_READ = 2_000_000;
const MOST_SUSPECTS = 200;

export interface OddCharacter {
  offset: number;
  /** Names it, and says what to do. */
  message: string;
}

const kindOf = (character: string): Kind => KINDS.find(({ pattern }) => pattern.test(character)) as Kind;

function describe({ 0: character, index }: RegExpExecArray): OddCharacter {
  const { name, advice, plain } = kindOf(character);
  const code = character.codePointAt(0)?.toString(16).toUpperCase().padStart(4, "0");
  const named = [...character].length === 1 ? `${name} (U+${code})` : name;
  return { offset: index, message: `This is ${named}. ${advice}${plain && " in its place"}.` };
}

/**
 * The odd characters that are to blame for a text's mistakes, which `countMistakes` finds. Those that do no harm, as
 * in a sentence, are not among them.
 */
export function harmfulCharacters(text: string, countMistakes: (text: string) => number): OddCharacter[] {
  const found = [...text.matchAll(ANY)];
  if (found.length === 0) return [];
  const mistakesWith = (isKept: (offset: number) => boolean): number =>
    countMistakes(text.replace(ANY, (character, offset) => (isKept(offset) ? character : kindOf(character).plain)));
  // Inside a quoted sentence a curly quotation mark is right and a plain one is not, so both ways are tried.
  const quotes = new Set(found.filter(({ 0: one }) => /["']/.test(kindOf(one).plain)).map(({ index }) => index));
  const [allPlain, quotesKept] = [mistakesWith(() => false), mistakesWith((offset) => quotes.has(offset))];
  const fewest = Math.min(allPlain, quotesKept);
  if (fewest >= countMistakes(text)) return [];
  if (allPlain < quotesKept) quotes.clear();
  const suspects = found.slice(0, Math.min(MOST_SUSPECTS, MOST_READ / text.length));
  const harmful = suspects.filter(
    ({ index }) => mistakesWith((offset) => offset === index || quotes.has(offset)) > fewest,
  );
  return (harmful.length > 0 ? harmful : found.slice(0, 1)).map(describe);
}
