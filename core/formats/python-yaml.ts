/** YAML as PyYAML's `dump` writes it, with tags for Python's own types. A tag is read as data, and nothing is run. */
import { Composer, isAlias, isMap, isNode, isScalar, isSeq, Lexer, Parser, type Node } from 'yaml';

const PYTHON = 'tag:yaml.org,2002:python/';
const MAX_DEPTH = 32;
/** Words, marks and spaces. A setting takes about six. */
const MAX_LEXEMES = 50_000;
/** An alias repeats a value, so a short text may stand for any number. */
const MAX_VALUES = 50_000;
/** PyYAML writes every float with a point, so this is text, such as a commit. */
const NO_FLOAT = /^\d+e\d+$/;

/** A NumPy scalar is its dtype and its bytes. */
function numpyScalar([dtype, base64]: unknown[]): number | undefined {
  const bytes = Buffer.from(typeof base64 === 'string' ? base64 : '', 'base64');
  const type = Array.isArray(dtype) ? (dtype[0] as unknown) : undefined;
  if (type === 'f4' && bytes.length === 4) return bytes.readFloatLE();
  if (type === 'f8' && bytes.length === 8) return bytes.readDoubleLE();
  if (type === 'i4' && bytes.length === 4) return bytes.readInt32LE();
  return type === 'i8' && bytes.length === 8 ? Number(bytes.readBigInt64LE()) : undefined;
}

/** What stands for an object of this type, given the data under its tag. */
function pythonValue(type: string, data: unknown): unknown {
  const [, kind, name = ''] = /^([^:]*):?(.*)$/s.exec(type) ?? [];
  if (kind === 'name' || kind === 'module') return name;
  if (kind !== 'object/apply' && kind !== 'object/new') return data;
  if (!Array.isArray(data)) {
    const { dictitems, listitems, args, state } = (data ?? {}) as Record<string, unknown>;
    return dictitems ?? listitems ?? (name === 'numpy.dtype' ? args : (state ?? args));
  }
  const items = data as unknown[];
  if (name.startsWith('pathlib.'))
    return items
      .filter((part) => typeof part === 'string')
      .join('/')
      .replace(/^\/\//, '/');
  if (/^numpy\..*scalar$/.test(name)) return numpyScalar(items);
  if (name === 'collections.OrderedDict' && Array.isArray(items[0]))
    return Object.fromEntries(
      (items[0] as unknown[][]).filter((pair) => Array.isArray(pair) && typeof pair[0] === 'string'),
    );
  return items.length === 1 ? items[0] : items;
}

/** `faultLine` is where the text stops being YAML, or becomes too much. What could be read is in `value` all the same. */
export function parsePythonYaml(text: string): { value: unknown; faultLine: number | null } {
  const anchors = new Map<string, Node>();
  const open = new Set<Node>();
  let left = MAX_VALUES;
  let faultAt: number | undefined;

  function plain(node: unknown): unknown {
    if (isAlias(node)) return plain(anchors.get(node.source));
    if (!isNode(node) || open.has(node)) return undefined;
    if (node.anchor) anchors.set(node.anchor, node);
    if (open.size > MAX_DEPTH || --left < 0) return void (faultAt ??= node.range?.[0] ?? 0);
    open.add(node);
    let data: unknown;
    if (isSeq(node)) data = node.items.map(plain);
    else if (isMap(node))
      data = Object.fromEntries(
        node.items.flatMap(({ key, value }) => {
          const [name, item] = [plain(key), plain(value)];
          // An object's private state is no setting.
          const isPrivate = node.tag && typeof name === 'string' && name.startsWith('_');
          return (typeof name === 'string' || typeof name === 'number') && !isPrivate ? [[name, item]] : [];
        }),
      );
    else if (isScalar(node)) data = NO_FLOAT.test(node.source ?? '') ? node.source : node.value;
    open.delete(node);
    return node.tag?.startsWith(PYTHON) ? pythonValue(node.tag.slice(PYTHON.length), data) : data;
  }

  // Token by token, because the library has no limits of its own, and is slow on a text that is full of faults.
  function* tokens() {
    const parser = new Parser();
    let count = 0;
    for (const lexeme of new Lexer().lex(text)) {
      if (parser.stack.length > 2 * MAX_DEPTH || ++count > MAX_LEXEMES) {
        faultAt = parser.offset;
        break;
      }
      const whole = [...parser.next(lexeme)];
      yield* whole;
      if (whole.some(({ type }) => type === 'error')) break;
    }
    yield* parser.end();
  }
  const [document] = new Composer({ uniqueKeys: false, resolveKnownTags: false }).compose(
    tokens(),
    true,
    text.length,
  );
  faultAt ??= document.errors.at(0)?.pos[0];
  const value = plain(document.contents);
  return { value, faultLine: faultAt === undefined ? null : text.slice(0, faultAt).split('\n').length };
}
