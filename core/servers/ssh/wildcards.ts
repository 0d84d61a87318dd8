/** OpenSSH's patterns. The ssh-config package makes regular expressions of them, which many stars keep busy for good. */

/** `*` is any text, and `?` one character. */
export function matchesWildcard(pattern: string, text: string): boolean {
  let [next, afterStar, resumeAt] = [0, -1, 0];
  for (let at = 0; at < text.length;) {
    if (pattern[next] === '*') [afterStar, resumeAt] = [++next, at];
    else if (pattern[next] === '?' || pattern[next] === text[at]) [next, at] = [next + 1, at + 1];
    // Only the last star need take more of the text.
    else if (afterStar >= 0) [next, at] = [afterStar, ++resumeAt];
    else return false;
  }
  return /^\**$/.test(pattern.slice(next));
}

/** Some pattern of the comma-separated list matches, and none that `!` negates. */
export function matchesList(list: string, text: string): boolean {
  const matching = list.split(',').filter((pattern) => matchesWildcard(pattern.replace(/^!/, ''), text));
  return matching.length > 0 && !matching.some((pattern) => pattern.startsWith('!'));
}
