/** One name for each card, however it was spelled, and never one name for two cards. */
import type { Profile } from './profile.ts';

const WORDS: Partial<Record<string, string>> = {
  TI: 'Ti',
  LAPTOP: 'Laptop GPU',
  MOBILE: 'Laptop GPU',
  'MAX-Q': 'Max-Q',
  SERVER: 'Server',
};

/** What tools write where they could not tell. A small number is the card's index. */
const UNKNOWN = /^(?:\d{0,2}|\?|none|unknown|\[?n\/a\]?)$/i;

/** The first of the profile's cards that the text names, and where. */
export function findGpu(
  { gpus }: Profile,
  text: string,
): { name: string; start: number; end: number } | null {
  const spaced = text.replaceAll('_', ' ');
  for (const [pattern, template] of gpus) {
    const found = pattern.exec(spaced);
    if (!found) continue;
    const name = template.replace(/\$(\d)/g, (_, group: string) => {
      const word = (found[Number(group)] ?? '').toUpperCase();
      return WORDS[word] ?? word;
    });
    return { name: name.replace(/ +/g, ' ').trim(), start: found.index, end: found.index + found[0].length };
  }
  return null;
}

export interface Gpu {
  /** Empty if it is not known. Different cards in a list are joined with "+". */
  name: string;
  vendor: string;
  /** Of the cards in a list. */
  count: number;
}

export function gpuOf(profile: Profile, spelling: string): Gpu {
  const names = spelling.split(/, +(?=\D)/).map((part) => {
    const tidy = part.replace(/[\s_]+/g, ' ').trim();
    return UNKNOWN.test(tidy) ? '' : (findGpu(profile, tidy)?.name ?? tidy);
  });
  const name = [...new Set(names)].filter(Boolean).join(' + ');
  return {
    name,
    vendor: profile.vendors.find(([pattern]) => pattern.test(name))?.[1] ?? '',
    count: names.length,
  };
}
