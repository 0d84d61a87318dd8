/** The version of Linux's C library, which decides whether a runtime can be installed. */

/** That of Node 24, which every runtime has. */
const OLDEST_MINOR = 28;

/** From the output of `getconf GNU_LIBC_VERSION`. */
export const glibcIn = (text: string): string | null => /\d+\.\d+/.exec(text)?.[0] ?? null;

/** Completes a sentence about the machine. Null unless its glibc is known to be too old. */
export function glibcObstacle(version: string | null): string | null {
  const [major, minor] = (version ?? '').split('.').map(Number);
  return major === 2 && minor < OLDEST_MINOR
    ? `has glibc ${version}, and Anneal's runtimes need 2.${OLDEST_MINOR} or newer`
    : null;
}
