/** A row's named values, and how nested data becomes them. Nothing is overwritten, and a blank never wins. */
import { isFields, type Fields } from '../../formats/tables/json-layouts.ts';
import type { ReadWarnings } from '../../formats/tables/warnings.ts';
import { formatInteger } from '../../system/units.ts';
import { LIMITS, limitExceeded } from './limits.ts';
import { HIDDEN, isSecretName, withoutSecrets } from './secrets.ts';

/** A longer list of objects is kept as JSON in one cell, instead of in columns. */
const MAX_SPREAD_ITEMS = 16;

export class Cells extends Map<string, string> {
  /** If the name has another value already, this one is kept as `origin_name`. */
  put(name: string, value: string | undefined, origin: string): this {
    if (!value) return this;
    for (let taken = name, tries = 1; ; tries++) {
      const held = this.get(taken);
      if (held === undefined) return this.set(taken, value);
      if (held === value) return this;
      taken = `${origin}_${name}${tries > 1 ? `_${tries}` : ''}`;
    }
  }

  putAll(others: Cells, origin: string): this {
    others.forEach((value, name) => this.put(name, value, origin));
    return this;
  }

  /** Removes a value that gets a better name. */
  take(name: string): string | undefined {
    const value = this.get(name);
    this.delete(name);
    return value;
  }
}

/** As Python writes it, since that is what reads these tables. A row stays one line. */
function textOf(value: unknown): string {
  if (typeof value === 'string')
    return /[\n\r\0]/.test(value) ? value.replace(/[\s\0]+/g, ' ').trim() : value;
  if (typeof value === 'boolean') return value ? 'True' : 'False';
  return typeof value === 'number' ? String(value) : '';
}

const joinedNames = new Map<string, Map<string, string>>();
let joinedCount = 0;

/** The same string each time, since a new one would be hashed again by every map that it enters. */
function joined(outer: string, key: string): string {
  const known = joinedNames.get(outer)?.get(key);
  if (known !== undefined) return known;
  if (++joinedCount % 50_000 === 0) joinedNames.clear();
  const name = `${outer}_${key}`;
  joinedNames.set(outer, (joinedNames.get(outer) ?? new Map<string, string>()).set(key, name));
  return name;
}

/** Turns the data of one file into cells. */
export class Flattener {
  readonly warnings: ReadWarnings;

  constructor(warnings: ReadWarnings) {
    this.warnings = warnings;
  }

  /** Nested names are joined with "_". `origin` qualifies a name that is taken. */
  cells(value: unknown, prefix = '', into = new Cells(), origin = 'other'): Cells {
    this.add(into, isFields(value) ? prefix : prefix || 'value', value, origin, 0);
    return into;
  }

  private add(into: Cells, name: string, value: unknown, origin: string, depth: number): void {
    if (value == null) return;
    if (typeof value === 'number') return void into.put(name, String(value), origin);
    if (typeof value !== 'boolean' && value !== '' && isSecretName(name)) return this.hide(into, name);
    if (typeof value !== 'object') return this.addText(into, name, textOf(value), origin);
    if (depth > LIMITS.nesting) throw limitExceeded(`It is nested more than ${LIMITS.nesting} deep.`);
    if (Array.isArray(value)) {
      if (value.every((item) => typeof item !== 'object' || item === null))
        return this.addText(into, name, value.map(textOf).join('|'), origin);
      if (value.length > MAX_SPREAD_ITEMS) {
        this.warnings.note(`The list ${name} was not read as rows, and is kept as JSON in one cell.`);
        return this.addText(into, name, this.json(value), origin);
      }
    }
    // A key such as ttft_p50 keeps its name, and one that is made from ttft: {p50} gives way.
    let nested: [string, unknown][] | undefined;
    let count = 0;
    for (const key in value) {
      if (++count > LIMITS.fileColumns || into.size > LIMITS.fileColumns) throw tooManyColumns();
      const inner = (value as Fields)[key];
      const full = name ? joined(name, key) : key || 'unnamed';
      if (typeof inner === 'number') into.put(full, `${inner}`, origin);
      else if (typeof inner === 'object') (nested ??= []).push([full, inner]);
      else this.add(into, full, inner, origin, depth + 1);
    }
    if (nested) for (const each of nested) this.add(into, each[0], each[1], 'nested', depth + 1);
  }

  private addText(into: Cells, name: string, text: string, origin: string): void {
    if (text.length > LIMITS.cellCharacters) {
      this.warnings.note(
        `${name} is over ${formatInteger(LIMITS.cellCharacters)} characters long, and stays in the file.`,
      );
      return void into.put(name, '[too long; see the file]', origin);
    }
    const safe = withoutSecrets(text);
    if (safe !== text) this.warnings.note(`A secret in ${name} was left out.`);
    into.put(name, safe, origin);
  }

  private hide(into: Cells, name: string): void {
    this.warnings.note(`A secret in ${name} was left out.`);
    into.set(name, HIDDEN);
  }

  private json(list: unknown[]): string {
    return JSON.stringify(list, (key, value: unknown) => (isSecretName(key) ? HIDDEN : value));
  }
}

export const tooManyColumns = (): Error =>
  limitExceeded(`It has more than ${formatInteger(LIMITS.fileColumns)} columns.`);
