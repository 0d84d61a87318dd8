/** JSON as Python writes it, with NaN, Infinity and -Infinity bare. */

const STRING_OR_LITERAL = /"[^"\\]*(?:\\.[^"\\]*)*"?|NaN|-?Infinity/gs;
/** Each literal is parsed as a string that opens with this. */
const MARK = '\0\0';
const LITERALS = new Map([NaN, Infinity, -Infinity].map((value) => [`${MARK}${value}`, value]));

export const isObject = (value: unknown): value is Record<string, unknown> =>
  typeof value === 'object' && value !== null && !Array.isArray(value);

/** Undefined if the text is not such JSON. */
export function parsePythonJson(text: string): unknown {
  try {
    if (!text.includes('NaN') && !text.includes('Infinity')) return JSON.parse(text);
    return JSON.parse(
      text.replace(STRING_OR_LITERAL, (token) => (token[0] === '"' ? token : JSON.stringify(MARK + token))),
      (_, value: unknown) => (typeof value === 'string' ? (LITERALS.get(value) ?? value) : value),
    );
  } catch {
    return undefined;
  }
}
