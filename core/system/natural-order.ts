/** Orders names as people do, with step-2 before step-10. */

/** It is made on first use, since that loads ICU's tables, which most commands never need. */
let collator: Intl.Collator | undefined;

export const compareNaturally = (a: string, b: string): number =>
  (collator ??= new Intl.Collator('en', { numeric: true })).compare(a, b);
