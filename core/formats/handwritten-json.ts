/** JSON that people write by hand: it may have comments and trailing commas, and a fault is named by its line. */
import { evaluate, parse, type MemberNode, type ValueNode } from '@humanwhocodes/momoa';
import { refusal } from '../system/errors.ts';

const keyOf = ({ name }: MemberNode) => (name.type === 'String' ? name.value : name.name);

/** The second of two equal keys would silently win. */
function repeatedKey(node: ValueNode): MemberNode | undefined {
  const seen = new Set<string>();
  const members = node.type === 'Object' ? node.members : [];
  const children = node.type === 'Array' ? node.elements : members;
  return (
    members.find((member) => seen.size === seen.add(keyOf(member)).size) ??
    children.map(({ value }) => repeatedKey(value)).find(Boolean)
  );
}

export function parseHandwrittenJson(file: string, text: string): unknown {
  const fault = (line: number, reason: string, hint: string) =>
    refusal('bad-json', `${file}, line ${line}: ${reason}.`, hint);
  let repeated: MemberNode | undefined;
  try {
    const { body } = parse(text, { mode: 'jsonc', allowTrailingCommas: true });
    repeated = repeatedKey(body);
    if (!repeated) return evaluate(body);
  } catch (error) {
    const { line = 1, message } = error as Error & { line?: number };
    const reason =
      error instanceof RangeError ? 'it is nested too deeply' : message.replace(/\.? \(\d+:\d+\)$/, '');
    const hint = 'Text takes straight double quotes, and each backslash in it is doubled.';
    throw fault(line, `this is not valid JSON (${reason})`, hint);
  }
  throw fault(repeated.loc.start.line, `"${keyOf(repeated)}" is given twice`, 'Remove one of them.');
}
