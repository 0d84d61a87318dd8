/** Asks Hugging Face, or the mirror that `HF_ENDPOINT` names, about the files of one commit of a model. */
import type { Download } from '../system/download.ts';
import { cancellation, refusal } from '../system/errors.ts';
import {
  downloadFailed,
  isTransient,
  networkSetback,
  statusSetback,
  waitToRetry,
  type RetryOptions,
} from '../system/retry.ts';
import type { HubName } from './names.ts';
import { accessToken } from './token.ts';

const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 5;

/** The function that it returns finds a file of the model, or gives null if the model has no such file. */
export function hubFileFinder({ repository, revision }: HubName, { signal, onWait }: Required<RetryOptions>) {
  const endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  const token = accessToken();
  /** `fetch` drops this when a download is redirected to another host. */
  const authorization: Record<string, string> = token ? { authorization: `Bearer ${token}` } : {};
  /** The first answer fixes it, so that the files belong together although the branch moves. */
  let commit: string | undefined;
  const urlOf = (file: string) =>
    `${endpoint}/${repository}/resolve/${[commit ?? revision, file].map(encodeURIComponent).join('/')}`;

  async function ask(url: string): Promise<Response> {
    for (let failures = 1; ; failures++) {
      const answer = await fetch(url, {
        method: 'HEAD',
        redirect: 'manual',
        headers: { ...authorization, 'accept-encoding': 'identity' },
        signal: AbortSignal.any([signal, AbortSignal.timeout(TIMEOUT_MS)]),
      }).catch(networkSetback);
      if (signal.aborted) throw cancellation();
      if ('status' in answer && !isTransient(answer.status)) return answer;
      await waitToRetry(url, 'status' in answer ? statusSetback(answer) : answer, failures, {
        signal,
        onWait,
      });
    }
  }

  /** Follows a renamed model. It does not follow a large file to its store, as the redirect itself describes that. */
  async function head(url: string, redirects = 0): Promise<Response> {
    const response = await ask(url);
    const next = new URL(response.headers.get('location') ?? url, url);
    const follows = next.href !== url && next.origin === new URL(url).origin && redirects < MAX_REDIRECTS;
    return follows && !response.headers.has('x-linked-size') ? head(next.href, redirects + 1) : response;
  }

  function checkAccess({ status, headers }: Response): void {
    const code = headers.get('x-error-code');
    const tokenHint = 'set HF_TOKEN to an access token that may read it';
    if (code === 'RevisionNotFound')
      throw refusal(
        'no-such-model',
        `${repository} has no revision "${revision}".`,
        'Check its branches and tags.',
      );
    if (code === 'GatedRepo' || status === 403)
      throw refusal('gated-model', `${repository} is gated.`, `Accept its terms, and ${tokenHint}.`);
    if (code !== 'RepoNotFound' && status !== 401) return;
    const message = `${endpoint} has no model ${repository}, or it is private.`;
    throw refusal('no-such-model', message, `Check the name. For a private model, ${tokenHint}.`);
  }

  return async (file: string): Promise<Download | null> => {
    const response = await head(urlOf(file));
    const { status, headers } = response;
    checkAccess(response);
    if (status === 404) return null;
    if (status >= 400) throw downloadFailed(urlOf(file), statusSetback(response).reason);
    commit ??= headers.get('x-repo-commit') ?? undefined;
    const size = headers.get('x-linked-size') ?? (status === 200 ? headers.get('content-length') : null);
    // A large file's tag is its SHA-256.
    const linked = headers.get('x-linked-etag');
    return {
      url: urlOf(file),
      headers: authorization,
      bytes: size && /^\d+$/.test(size) ? Number(size) : undefined,
      sha256: /\b[0-9a-f]{64}\b/.exec(linked ?? '')?.[0],
      version: linked ?? headers.get('etag') ?? commit,
    };
  };
}
