/** JSON as Python writes it, with NaN, Infinity and -Infinity bare; and Python's own literals. */

/** `printf` and f-strings write the short forms. */
const STRING_OR_NOT_FINITE = /"[^"\\]*(?:\\.[^"\\]*)*"?|-?\b(?:NaN|nan|Infinity|inf)\b/gs;
/** Each of those is parsed as a string that opens with this. */
const MARK = '\0\0';
const NOT_FINITE = new Map([NaN, Infinity, -Infinity].map((value) => [`${MARK}${value}`, value]));

const LITERAL_TOKEN = /'[^'\\]*(?:\\.[^'\\]*)*'?|"[^"\\]*(?:\\.[^"\\]*)*"?|True|False|None|[()]/gs;
const JSON_TOKENS: Partial<Record<string, string>> = {
  True: 'true',
  False: 'false',
  None: 'null',
  '(': '[',
  ')': ']',
};
const ESCAPES: Partial<Record<string, string>> = { n: '\n', r: '\r', t: '\t' };

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

export function tryParse(text: string, reviver?: (key: string, value: unknown) => unknown): unknown {
  try {
    return JSON.parse(text, reviver);
  } catch {
    return undefined;
  }
}

const marked = (token: string) =>
  JSON.stringify(MARK + (/nan/i.test(token) ? 'NaN' : token.replace(/inf$/, 'Infinity')));

/** Undefined if the text is not such JSON. */
export function parsePythonJson(text: string): unknown {
  if (!/\b(?:NaN|nan|Infinity|inf)\b/.test(text)) return tryParse(text);
  return tryParse(
    text.replace(STRING_OR_NOT_FINITE, (token) => (token[0] === '"' ? token : marked(token))),
    (_, value) => (typeof value === 'string' ? (NOT_FINITE.get(value) ?? value) : value),
  );
}

const unescaped = (text: string) =>
  text.replace(
    /\\(?:x([\da-f]{2})|u([\da-f]{4})|(.))/gs,
    (_, byte?: string, unit?: string, letter: string = '') =>
      letter ? (ESCAPES[letter] ?? letter) : String.fromCharCode(parseInt(byte ?? unit ?? '', 16)),
  );

/** The `repr` of data that has come from JSON, as pandas writes a dictionary into a cell. */
export const parsePythonLiteral = (text: string): unknown =>
  parsePythonJson(
    text.replace(
      LITERAL_TOKEN,
      (token) => JSON_TOKENS[token] ?? JSON.stringify(unescaped(token.slice(1, -1))),
    ),
  );
