import pLimit from 'p-limit';
import { servedVersionsOf } from '../../kube/crd.ts';
import { cached, distinct, groupBy } from '../../model/collections.ts';
import { listAt, textAt, textsAt, valueAt, type Json } from '../../model/json.ts';
import { splitApiVersion, typeOf } from '../../model/object.ts';
import { hasStatus, type Discovery, type KindName, type ResourceType } from '../port.ts';
import { groupPath, groupVersionOf, isSegment, versionPath } from './paths.ts';
import type { Channel } from './transport.ts';

/** A lost connection fails every request on it, so a large burst might never get through. */
const GROUPS_AT_ONCE = 6;

export class DiscoveryCache {
  private readonly hits = new Map<string, ResourceType>();
  private readonly searches = new Map<string, Promise<ResourceType | undefined>>();

  constructor(private readonly transport: Channel) {}

  async resolve(wanted: KindName): Promise<ResourceType | undefined> {
    const key = `${wanted.group}/${wanted.version ?? ''}/${wanted.kind}`;
    // A lookup in progress may have started before the kind was defined, so its result counts only if it is a hit.
    const known = this.hits.get(key) ?? (await this.searches.get(key));
    if (known) return known;
    const type = await cached(this.searches, key, () => this.search(wanted).finally(() => this.searches.delete(key)));
    if (type) this.hits.set(key, type);
    return type;
  }

  async discover(earlier?: Discovery): Promise<Discovery> {
    const known = earlier?.served ?? earlier?.types ?? (await this.typesIn('', 'v1'));
    const versions = earlier?.unavailable.map(splitApiVersion) ?? (await this.groupVersions());
    const unavailable: string[] = [];
    const limit = pLimit(GROUPS_AT_ONCE);
    const lists = await Promise.all(
      versions.map(({ group, version }) =>
        limit(() => this.typesIn(group, version)).catch(() => {
          unavailable.push(groupVersionOf({ group, version }));
          return [];
        }),
      ),
    );
    const served = [...known, ...lists.flat()];
    const types = [...groupBy(served, typeOf).values()].map(([preferred]) => preferred!);
    return { types, served, unavailable: unavailable.sort() };
  }

  /**
   * Drops what is cached about a type whose path has answered 404, and gives its versions, or `undefined` if the kind
   * no longer exists. Discovery lags behind a CRD, so it is asked only if `user` may not read the CRD.
   */
  async versionsServedNow(
    { group, version, kind, plural }: ResourceType,
    user: Channel,
  ): Promise<string[] | undefined> {
    for (const each of ['', version]) this.hits.delete(`${group}/${each}/${kind}`);
    try {
      const crd = await user.call({
        path: `/apis/apiextensions.k8s.io/v1/customresourcedefinitions/${plural}.${group}`,
      });
      return servedVersionsOf(crd);
    } catch (error) {
      if (!hasStatus(error, 403, 404)) throw error;
      const type = error.status === 403 ? await this.resolve({ group, kind }) : undefined;
      return type && [type.version];
    }
  }

  private async groupVersions(): Promise<{ group: string; version: string }[]> {
    const groups = listAt(await this.transport.call({ path: '/apis' }), 'groups');
    return groups.flatMap((each) =>
      versionsOf(each).map((version) => ({ group: textAt(each, 'name') ?? '', version })),
    );
  }

  private async search({ group, kind, version }: KindName): Promise<ResourceType | undefined> {
    if ([group, version].some((part) => part && !isSegment(part))) return undefined;
    const stated = version || (group === '' && 'v1');
    for (const each of stated ? [stated] : versionsOf(await this.read(groupPath(group)))) {
      const found = (await this.typesIn(group, each)).find((type) => type.kind === kind);
      if (found) return found;
    }
    return undefined;
  }

  private async typesIn(group: string, version: string): Promise<ResourceType[]> {
    return listAt(await this.read(versionPath({ group, version })), 'resources')
      .map((resource) => ({
        group,
        version,
        kind: textAt(resource, 'kind') ?? '',
        plural: textAt(resource, 'name') ?? '',
        namespaced: valueAt(resource, 'namespaced') === true,
        verbs: textsAt(resource, 'verbs'),
      }))
      .filter(({ plural }) => !plural.includes('/'));
  }

  private read(path: string): Promise<Json | undefined> {
    return this.transport.call({ path }).catch((error: unknown) => {
      if (!hasStatus(error, 404)) throw error;
      return undefined;
    });
  }
}

/** The preferred version comes first. */
function versionsOf(group: Json | undefined): string[] {
  const versions = [valueAt(group, 'preferredVersion'), ...listAt(group, 'versions')];
  return distinct(versions.flatMap((each) => textAt(each, 'version') ?? []));
}
