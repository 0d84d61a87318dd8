/** Asks Hugging Face, or the mirror that `HF_ENDPOINT` names, about the files of one commit of a model. */
import os from 'node:os';
import path from 'node:path';
import { downloadFailed, networkReason, type Download } from '../system/download.ts';
import { cancellation, refusal } from '../system/errors.ts';
import { readTextIfPresent } from '../system/files.ts';
import type { HubName } from './names.ts';

const TIMEOUT_MS = 30_000;
const MAX_REDIRECTS = 5;

/** Where Hugging Face's own tools look for it. */
function accessToken(): string | undefined {
  const home = process.env.HF_HOME || path.join(os.homedir(), '.cache', 'huggingface');
  return (process.env.HF_TOKEN || readTextIfPresent(path.join(home, 'token')))?.trim();
}

export class Repository {
  private readonly name: HubName;
  private readonly signal: AbortSignal;
  private readonly endpoint = (process.env.HF_ENDPOINT || 'https://huggingface.co').replace(/\/+$/, '');
  /** `fetch` drops these when a download is redirected to another host. */
  private readonly headers: Record<string, string>;
  /** The first answer fixes it, so that the files belong together although the branch moves. */
  private commit: string | undefined;

  constructor(name: HubName, signal: AbortSignal) {
    const token = accessToken();
    this.name = name;
    this.signal = signal;
    this.headers = token ? { authorization: `Bearer ${token}` } : {};
  }

  private urlOf(file: string): string {
    const [revision, name] = [this.commit ?? this.name.revision, file].map(encodeURIComponent);
    return `${this.endpoint}/${this.name.repository}/resolve/${revision}/${name}`;
  }

  /** Follows a renamed model. It does not follow a large file to its store, as the redirect itself describes that. */
  private async head(url: string, redirects = 0): Promise<Response> {
    const response = await fetch(url, {
      method: 'HEAD',
      redirect: 'manual',
      headers: { ...this.headers, 'accept-encoding': 'identity' },
      signal: AbortSignal.any([this.signal, AbortSignal.timeout(TIMEOUT_MS)]),
    }).catch((error: unknown) => {
      throw this.signal.aborted ? cancellation() : downloadFailed(url, networkReason(error));
    });
    const next = new URL(response.headers.get('location') ?? url, url);
    const follows = next.href !== url && next.origin === new URL(url).origin && redirects < MAX_REDIRECTS;
    return follows && !response.headers.has('x-linked-size') ? this.head(next.href, redirects + 1) : response;
  }

  private refused({ status, headers }: Response): Error | null {
    const { repository, revision } = this.name;
    const code = headers.get('x-error-code');
    const tokenHint = 'set HF_TOKEN to an access token that may read it';
    if (code === 'RevisionNotFound')
      return refusal(
        'no-such-model',
        `${repository} has no revision "${revision}".`,
        'Check its branches and tags.',
      );
    if (code === 'GatedRepo' || status === 403)
      return refusal(
        'gated-model',
        `${repository} is gated.`,
        `Accept its terms on its page, and ${tokenHint}.`,
      );
    if (code !== 'RepoNotFound' && status !== 401) return null;
    const message = `${this.endpoint} has no model ${repository}, or it is private.`;
    return refusal('no-such-model', message, `Check the name. For a private model, ${tokenHint}.`);
  }

  /** Null if the model has no such file. */
  async find(file: string): Promise<Download | null> {
    const response = await this.head(this.urlOf(file));
    const { status, headers } = response;
    const refusal = this.refused(response);
    if (refusal) throw refusal;
    if (status === 404) return null;
    if (status >= 400) throw downloadFailed(this.urlOf(file), `the server answered ${status}`);
    this.commit ??= headers.get('x-repo-commit') ?? undefined;
    const size = headers.get('x-linked-size') ?? (status === 200 ? headers.get('content-length') : null);
    // A large file's tag is its SHA-256.
    const linked = headers.get('x-linked-etag');
    return {
      url: this.urlOf(file),
      headers: this.headers,
      bytes: size && /^\d+$/.test(size) ? Number(size) : undefined,
      sha256: /\b[0-9a-f]{64}\b/.exec(linked ?? '')?.[0],
      version: linked ?? headers.get('etag') ?? this.commit,
    };
  }
}
