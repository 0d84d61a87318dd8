/** The kinds of things that a clean-up can remove. */

export const CLEANUP_KINDS = {
  caches: {
    label: 'Caches',
    help: 'Tokenized text and old code that no sweep or unfinished run needs, compiled programs, opened packs, and the curves that were read from jobs’ logs. They are made again when needed.',
  },
  checkpoints: {
    label: 'Older checkpoints',
    help: 'Finished runs keep only their last, their best and their newest intact checkpoint. Sweeps keep all of theirs.',
  },
  uploads: {
    label: 'Unused uploads',
    help: 'Copies of what was dropped in a browser over a day ago, which no run, sweep, study or table uses.',
  },
  models: {
    label: 'Fetched models',
    help: 'Models that were downloaded from Hugging Face. A run keeps its own copy of the one that it began with.',
  },
};

export type CleanupKind = keyof typeof CLEANUP_KINDS;
export const CLEANUP_KIND_NAMES = Object.keys(CLEANUP_KINDS) as CleanupKind[];
