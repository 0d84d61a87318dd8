/**
 * Templates: `{name}` is a value, `{branch:03}` pads it with zeros, `{branch-1}` counts from 0, and `{{` and `}}`
 * are braces. A value is never read again as a template or split into words, and no shell sees it.
 */
import { refusal } from '../../system/errors.ts';

export type TemplateValues = Record<string, string | number | number[]>;

export interface Placeholder {
  name: string;
  offset: number;
  width: number;
  /** `{branches...}`, which becomes an argument for each value. */
  spread: boolean;
}

const PIECE = /\{\{|\}\}|\{([A-Za-z_]\w*)(?:([+-]\d{1,9})?(?::0(\d{1,2})d?)?)(\.\.\.)?\}/g;

/** Braces around anything but a name, as in JSON, stay text. */
export function parseTemplate(template: string): (string | Placeholder)[] {
  const pieces: (string | Placeholder)[] = [];
  let end = 0;
  for (const match of template.matchAll(PIECE)) {
    const [whole, name, offset = 0, width = 0, spread] = match;
    pieces.push(template.slice(end, match.index));
    pieces.push(name ? { name, offset: Number(offset), width: Number(width), spread: !!spread } : whole[0]);
    end = match.index + whole.length;
  }
  return [...pieces, template.slice(end)].filter((piece) => piece !== '');
}

export const usesPlaceholder = (templates: string[], name: string): boolean =>
  templates.flatMap(parseTemplate).some((piece) => typeof piece !== 'string' && piece.name === name);

/** Adds the placeholders of a trunk's command, which must save a checkpoint at each of these points. */
export function withBranchPoints(values: TemplateValues, points: number[]): TemplateValues {
  return { ...values, branches: points, last_branch: Math.max(...points) };
}

export function formatPlaceholder({ name, offset, width }: Placeholder, values: TemplateValues): string[] {
  if (!Object.hasOwn(values, name)) {
    const known = Object.keys(values).map((each) => `{${each}}`);
    throw refusal(
      'bad-template',
      `{${name}} has no value here.`,
      `Use one of ${known.join(', ')}; define it under "variables"; or write {{${name}}} for the text itself.`,
    );
  }
  return [values[name]].flat().map((value) => {
    if (typeof value === 'string' && offset !== 0)
      throw refusal('bad-template', `{${name}} is text, so it takes no offset.`, 'Leave the offset out.');
    return (typeof value === 'number' ? String(value + offset) : value).padStart(width, '0');
  });
}

export function fillTemplate(template: string, values: TemplateValues): string {
  const text = (piece: string | Placeholder) =>
    typeof piece === 'string' ? piece : formatPlaceholder(piece, values).join(',');
  return parseTemplate(template).map(text).join('');
}

/** A placeholder that has no value becomes `*`. */
export function fillKnown(template: string, values: TemplateValues): string {
  const text = (piece: string | Placeholder) => {
    if (typeof piece === 'string') return piece;
    return Object.hasOwn(values, piece.name) ? formatPlaceholder(piece, values).join(',') : '*';
  };
  return parseTemplate(template).map(text).join('');
}

export function fillArguments(templates: string[], values: TemplateValues): string[] {
  return templates.flatMap((template) => {
    const [only, ...more] = parseTemplate(template);
    return typeof only === 'object' && only.spread && more.length === 0
      ? formatPlaceholder(only, values)
      : fillTemplate(template, values);
  });
}
