/** Stands in for Hugging Face on loopback: its `resolve` routes and its API for data sets, with large files redirected to a second server. */
import { once } from 'node:events';
import fs from 'node:fs';
import http from 'node:http';
import path from 'node:path';
import { sha256 } from '../../core/system/files.ts';
import { onCleanUp, scratch } from './scratch.js';

const COMMIT = 'c0ffee'.padEnd(40, '0');
/** How many files one answer lists. */
const PAGE = 4;

export const filesOf = (folder) =>
  Object.fromEntries(fs.readdirSync(folder).map((name) => [name, fs.readFileSync(path.join(folder, name))]));

async function listen(handle) {
  const server = http.createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onCleanUp(() => server.close().closeAllConnections());
  return `http://127.0.0.1:${server.address().port}`;
}

/**
 * `models` has each one's files by name. A data set's name starts with "datasets/", and its `card` is its README's header.
 * One whose name starts with "gated/" needs the token "secret". The store sends
 * no byte past `upTo`: it hangs up there, or with `stalls` falls silent. `spoil` changes what it sends. While `faults` has
 * entries under HEAD, GET or store, each such request takes one: a status with its headers, or null to hang up.
 */
export async function localHub(models) {
  const hub = { asked: [], served: [], upTo: Infinity, stalls: false, ranges: true, spoil: (bytes) => bytes };
  const blobs = new Map();
  const faults = { HEAD: [], GET: [], store: [] };
  function fails(kind, response) {
    const fault = faults[kind].shift();
    if (fault) response.writeHead(...fault).end();
    else if (fault === null) response.destroy();
    return fault !== undefined;
  }

  const store = await listen(({ url, headers }, response) => {
    if (fails('store', response)) return;
    const bytes = hub.spoil(blobs.get(url));
    const from = Number((hub.ranges && /^bytes=(\d+)-$/.exec(headers.range)?.[1]) || 0);
    hub.served.push({ from, authorization: headers.authorization });
    response.writeHead(from ? 206 : 200, {
      'content-length': bytes.length - from,
      ...(from && { 'content-range': `bytes ${from}-${bytes.length - 1}/${bytes.length}` }),
    });
    if (hub.upTo >= bytes.length) return response.end(bytes.subarray(from));
    response.flushHeaders();
    response.write(bytes.subarray(from, hub.upTo));
    if (!hub.stalls) setTimeout(() => response.destroy(), 100);
  });

  const endpoint = await listen(({ url, method, headers }, response) => {
    hub.asked.push(`${method} ${url}`);
    if (fails(method, response)) return;
    const { pathname, searchParams } = new URL(url, endpoint);
    const [, name, route, revision, file] = /^(?:\/api)?\/(.+?)\/(resolve|revision|tree)\/([^/]+)\/?(.*)$/
      .exec(pathname)
      .map(decodeURIComponent);
    const refuse = (status, code) => response.writeHead(status, { 'x-error-code': code }).end();
    if (typeof models[name] === 'string')
      return response.writeHead(307, { location: url.replace(name, models[name]) }).end();
    if (!models[name]) return refuse(401, 'RepoNotFound');
    if (name.startsWith('gated/') && headers.authorization !== 'Bearer secret')
      return refuse(401, 'GatedRepo');
    if (name.startsWith('barred/')) return refuse(403, '');
    if (!['main', 'v1', COMMIT].includes(revision)) return refuse(404, 'RevisionNotFound');
    const { card, ...files } = models[name];
    if (route === 'revision') return response.end(JSON.stringify({ sha: COMMIT, cardData: card }));
    if (route === 'tree') {
      const below = Object.keys(files).filter((each) => !file || each.startsWith(`${file}/`));
      if (below.length === 0) return refuse(404, 'EntryNotFound');
      const from = Number(searchParams.get('cursor'));
      const next = `${endpoint}${pathname}?recursive=true&cursor=${from + PAGE}`;
      if (from + PAGE < below.length) response.setHeader('link', `<${next}>; rel="next"`);
      const entry = (each) => ({ type: 'file', path: each, size: Buffer.byteLength(files[each]) });
      return response.end(JSON.stringify(below.slice(from, from + PAGE).map(entry)));
    }
    if (!models[name][file]) return refuse(404, 'EntryNotFound');
    const bytes = Buffer.from(models[name][file]);
    const hash = sha256([bytes]);
    response.setHeader('x-repo-commit', COMMIT);
    if (!/\.(safetensors|parquet)$/.test(file))
      return response
        .writeHead(200, { etag: `"${hash.slice(0, 40)}"`, 'content-length': bytes.length })
        .end(bytes);
    blobs.set(`/${hash}`, bytes);
    const linked = { 'x-linked-etag': `"${hash}"`, 'x-linked-size': bytes.length };
    response.writeHead(302, { location: `${store}/${hash}`, ...linked }).end();
  });
  return Object.assign(hub, {
    commit: COMMIT,
    faults,
    environment: {
      HF_ENDPOINT: endpoint,
      HF_HOME: scratch(),
      HF_TOKEN: '',
      HUGGING_FACE_HUB_TOKEN: '',
      HF_TOKEN_PATH: '',
    },
  });
}
