/** Finds the user's access token where Hugging Face's own tools look for it. */
import path from 'node:path';
import { readTextIfPresent } from '../system/files.ts';
import { userPath } from '../system/paths.ts';

const clean = (token: string | null | undefined) => token?.replace(/[\r\n]/g, '').trim() || undefined;

export function accessToken(environment = process.env): string | undefined {
  const { HF_TOKEN, HUGGING_FACE_HUB_TOKEN, HF_TOKEN_PATH, HF_HOME, XDG_CACHE_HOME } = environment;
  if (/^(1|on|yes|true)$/i.test(environment.HF_HUB_DISABLE_IMPLICIT_TOKEN ?? '')) return undefined;
  const home = HF_HOME || path.join(XDG_CACHE_HOME || '~/.cache', 'huggingface');
  const file = (HF_TOKEN_PATH || path.join(home, 'token')).replace(
    /\$\{(\w+)\}|\$(\w+)/g,
    (text, braced?: string, bare?: string) => environment[braced ?? bare ?? ''] ?? text,
  );
  return clean(HF_TOKEN) ?? clean(HUGGING_FACE_HUB_TOKEN) ?? clean(readTextIfPresent(userPath(file)));
}
