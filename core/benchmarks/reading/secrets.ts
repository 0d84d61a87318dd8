/** Keeps keys and passwords out of tables, which are made to be shared. */

export const HIDDEN = '[secret]';

const SECRET_NAME =
  /(?:api|access|secret|private)[_-]?key|(?:^|[_.-])(?:secret|password|passwd|authorization|cookie|credentials?)(?:$|[_.-])|^token$|(?:auth|access|api|hf|hub|bearer|session|github|refresh)[_-]?token$/i;

const SECRETS_IN_TEXT =
  /((?:api[_-]?key|password|secret|--token|(?:hf|auth|access|api|hub)[_-]token)["']?[=: ] ?["']?|\bBearer |:\/\/[^\s/:@]+:(?=[^\s/@]+@))[^\s"'&@,]+|\b(?:sk-[\w-]{16,}|hf_[A-Za-z0-9]{20,}|gh[pous]_\w{20,})/gi;

const verdicts = new Map<string, boolean>();

export function isSecretName(name: string): boolean {
  if (verdicts.size > 10_000) verdicts.clear();
  let verdict = verdicts.get(name);
  if (verdict === undefined) verdicts.set(name, (verdict = SECRET_NAME.test(name)));
  return verdict;
}

/** Those in commands, headers and addresses. */
export const withoutSecrets = (text: string): string =>
  text.length < 12 ? text : text.replace(SECRETS_IN_TEXT, (_, lead = '') => `${lead}${HIDDEN}`);
