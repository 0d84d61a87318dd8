/** The rules for the tags and the note that a user gives a job. */
import { refusal } from '../../system/errors.ts';
import { formatInteger } from '../../system/units.ts';

export const MAX_TAGS = 32;
export const MAX_TAG_LENGTH = 60;
export const MAX_NOTE_LENGTH = 10_000;

export interface Annotations {
  /** In the order in which they were given. */
  tags: string[];
  note: string;
}

export interface AnnotationChange {
  add?: string[];
  remove?: string[];
  note?: string;
}

/** Commas set tags apart. Two spellings that look alike are one tag. */
export function parseTags(typed: string[]): string[] {
  const tags = typed.flatMap((text) => text.split(','));
  return [...new Set(tags.map((tag) => tag.normalize().replace(/\s+/g, ' ').trim()))].filter(Boolean);
}

/** Naming what to add and remove, and not the whole list, lets two people change one job without undoing each other. */
export function changeAnnotations(before: Annotations, change: AnnotationChange, job: string): Annotations {
  const [added, removed] = [parseTags(change.add ?? []), new Set(parseTags(change.remove ?? []))];
  const bad = added.find((tag) => [...tag].length > MAX_TAG_LENGTH || /\p{Cc}/u.test(tag));
  if (bad !== undefined)
    throw refusal(
      'bad-tag',
      `A tag has at most ${MAX_TAG_LENGTH} characters, and no control characters.`,
      `Change the one that begins "${bad.slice(0, 20)}". Longer text fits in the note.`,
    );
  const tags = [...new Set([...before.tags, ...added])].filter((tag) => !removed.has(tag));
  if (tags.length > Math.max(MAX_TAGS, before.tags.length))
    throw refusal(
      'too-many-tags',
      `"${job}" would have ${tags.length} tags, and a job has at most ${MAX_TAGS}.`,
      'Remove some first.',
    );
  const note = change.note?.replace(/\r\n?/g, '\n').trim();
  if (note !== undefined && note.length > MAX_NOTE_LENGTH)
    throw refusal(
      'note-too-long',
      `The note has ${formatInteger(note.length)} characters, and may have ${formatInteger(MAX_NOTE_LENGTH)}.`,
      'Shorten it.',
    );
  return { tags, note: note ?? before.note };
}
