// Pulls an OCI artifact of manifests, such as `flux push artifact` makes. Helm pulls only charts.
import { mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { fromJsonText, listAt, textAt, type Json } from '../../model/json.ts';
import { entriesOfArchive } from '../files/archive.ts';
import { writeInside } from '../files/confine.ts';
import { bodyOf, get, isLoopback } from './http.ts';
import { digestOf, PinMismatch, type Downloaded, type Pin } from './pin.ts';
import { isRange, newestTag } from './tags.ts';

const MANIFEST_TYPES =
  'application/vnd.oci.image.manifest.v1+json,application/vnd.docker.distribution.manifest.v2+json';
const DIGEST = /^sha256:[0-9a-f]{64}$/;
const MOST_PAGES_OF_TAGS = 100;

export async function pullArtifact(folder: string, url: string, revision: string, pin: Pin): Promise<Downloaded> {
  const repository = new OciRepository(url);
  const reference = pin.digest ?? (isRange(revision) ? newestTag(await repository.tags(), revision) : revision);
  const manifest = await repository.read('manifests', reference);
  const [layer, ...others] = listAt(jsonIn(manifest), 'layers');
  const digest = textAt(layer, 'digest') ?? '';
  if (!DIGEST.test(digest) || others.length > 0) throw new Error('only an artifact of one layer is fetched');
  const path = join(folder, 'files');
  // An empty .git marks the root, where the search for a source's path ends.
  mkdirSync(join(path, '.git'), { recursive: true });
  for (const entry of await entriesOfArchive(await repository.read('blobs', digest))) {
    if (entry.isFile) writeInside(path, entry.path, entry.content);
  }
  return { path, pin: { digest: digestOf(manifest) } };
}

function jsonIn(content: Buffer): Json {
  try {
    return fromJsonText(content.toString());
  } catch {
    throw new Error('the server is not an OCI registry');
  }
}

/** Reads a public repository. */
class OciRepository {
  readonly #address: string;
  readonly #headers: Record<string, string> = { accept: MANIFEST_TYPES };

  constructor(url: string) {
    const [, host, name] = /^oci:\/\/([\w.:[\]-]+)\/(\w[\w./-]*?)\/*$/.exec(url) ?? [];
    if (!host || name!.includes('..')) throw new Error('that is not the URL of an OCI repository');
    const scheme = isLoopback(`${host}/`) ? 'http' : 'https';
    this.#address = `${scheme}://${host === 'docker.io' ? 'registry-1.docker.io' : host}/v2/${name}`;
  }

  async read(section: 'manifests' | 'blobs', reference: string): Promise<Buffer> {
    if (!DIGEST.test(reference) && !/^\w[\w.-]*$/.test(reference)) throw new Error('that is not a tag or a digest');
    const content = await bodyOf(await this.#get(`${section}/${reference}`));
    const digest = digestOf(content);
    if (DIGEST.test(reference) && digest !== reference) throw new PinMismatch('digest', digest, reference);
    return content;
  }

  async tags(): Promise<string[]> {
    const tags: string[] = [];
    for (let page = 0; page < MOST_PAGES_OF_TAGS; page++) {
      const response = await this.#get(`tags/list${page > 0 ? `?last=${encodeURIComponent(tags.at(-1) ?? '')}` : ''}`);
      tags.push(...listAt(jsonIn(await bodyOf(response)), 'tags').filter((tag) => typeof tag === 'string'));
      if (!response.headers.get('link')?.includes('next')) return tags;
    }
    throw new Error(`its tags fill more than ${MOST_PAGES_OF_TAGS} pages`);
  }

  /** Most registries want a token even from an anonymous reader, and say where to get one. */
  async #get(path: string): Promise<Response> {
    const response = await get(`${this.#address}/${path}`, this.#headers);
    const challenge = response.headers.get('www-authenticate') ?? '';
    if (response.status !== 401 || !/^bearer /i.test(challenge)) return response;
    await response.body?.cancel();
    const fields = [...challenge.matchAll(/(\w+)="([^"]*)"/g)].map(([, key, value]) => [key!, value!] as const);
    const { realm = '', ...query } = Object.fromEntries(fields);
    const service = new URL(realm);
    for (const [key, value] of Object.entries(query)) service.searchParams.set(key, value);
    const grant = jsonIn(await bodyOf(await get(service)));
    this.#headers.authorization = `Bearer ${textAt(grant, 'token') ?? textAt(grant, 'access_token') ?? ''}`;
    return get(`${this.#address}/${path}`, this.#headers);
  }
}
