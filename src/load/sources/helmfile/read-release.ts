import { CRD, kindDefinedBy, servedVersionsOf } from '../../../kube/crd.ts';
import { releaseSpecOf } from '../../../kube/helmfile-release.ts';
import { cached, distinct, reachableFrom } from '../../../model/collections.ts';
import { listAt, type JsonObject } from '../../../model/json.ts';
import { nameOf, typeOf, type Manifest } from '../../../model/object.ts';
import { capabilitiesOf, type LoadOptions } from '../../config/load-options.ts';
import { renderChart } from '../../render/helm/render-chart.ts';
import type { Release } from '../../render/release.ts';
import { InvalidSource, lackingValues, LoadMessages, UnreadSource } from '../../result/result.ts';
import { liveOptionsOf, type LoadedSource, type ParentStack } from '../source.ts';
import { HelmfileFault } from './fault.ts';
import { chartOf } from './locate-chart.ts';
import { declarationOf, type Declaration } from './release-owners.ts';
import { valuesOf } from './release-values.ts';

const SKIPPED = { selector: 'no selector matches it', condition: 'its condition does not hold' } as const;

/** With no cluster to ask, a release is told of the CRDs of those before it, which are read once for all. */
const readings = new WeakMap<ParentStack, Map<Manifest, Promise<LoadedSource>>>();

/** Renders one release of a helmfile. */
export function readHelmfileRelease(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  if (parent.context.options.live) return read(owner, parent);
  return cached(
    cached(readings, parent, () => new Map<Manifest, Promise<LoadedSource>>()),
    owner,
    () => read(owner, parent),
  );
}

async function read(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  const declared = declarationOf(owner);
  if (!declared) throw new InvalidSource('unsupported-source', 'only a helmfile can declare it');
  if (declared.skipped) throw new UnreadSource('not-selected', `${SKIPPED[declared.skipped]}, so it is left as it is`);
  try {
    return await render(owner, declared, parent);
  } catch (error) {
    if (!(error instanceof HelmfileFault)) throw error;
    const { code, message, origin, defect } = error;
    const isElsewhere = origin.file !== owner.origin.file || origin.line !== owner.origin.line;
    throw new InvalidSource(code, isElsewhere ? `${origin.file}:${origin.line}: ${message}` : message, defect);
  }
}

async function render(owner: Manifest, declared: Declaration, parent: ParentStack): Promise<LoadedSource> {
  const { context } = parent;
  const { options, config } = context;
  const { release, state, owners } = declared;
  const { fields, environment } = state;
  const live = liveOptionsOf(owner, parent);
  const cluster = clusterOf(owner, owners, options);
  const [chart, { reference, ...values }] = await Promise.all([chartOf(declared, context), valuesOf(declared)]);
  if (reference && !options.lenient) throw reference;

  const capabilities = await capabilitiesOf(options, cluster);
  const apiVersions = release.apiVersions?.length ? release.apiVersions : (fields.apiVersions ?? []);
  const offline = {
    kubeVersion: release.kubeVersion || fields.kubeVersion || capabilities?.kubeVersion || config.helm?.kubeVersion,
    apiVersions: [
      ...(capabilities?.apiVersions ?? []),
      ...apiVersions,
      ...(live ? [] : await apisBefore(owner, owners, parent)),
    ],
  };
  const { namespace } = owner;
  const chartRelease: Release = {
    chart,
    name: release.name,
    namespace,
    ...values,
    skipCrds: fields.helmDefaults?.skipCRDs,
    skipTests: true,
    skipSchema: release.skipSchemaValidation ?? fields.helmDefaults?.skipSchemaValidation,
    ...(live && cluster === undefined ? { live } : offline),
  };
  const hasSecrets = [release, fields.environments?.[environment.name]].some(
    (part) => listAt(part as object as JsonObject, 'secrets').length > 0,
  );
  const content = await renderChart(chartRelease, context).catch((error: unknown) => {
    throw reference || hasSecrets ? lackingValues(error) : error;
  });
  const messages = new LoadMessages(content.messages);
  if (reference) {
    const message = `${nameOf(owner)} was read in part: ${reference.message}.`;
    messages.unread.push({ code: reference.code, message, origin: reference.origin });
  }
  return { ...content, messages, deployer: 'helm', namespace, cluster };
}

/** A check takes a helmfile with one context to be for the default cluster. A deploy must be told which that is. */
function clusterOf(owner: Manifest, owners: readonly Manifest[], { live, lenient }: LoadOptions): string | undefined {
  const { kubeContext } = releaseSpecOf(owner);
  if (kubeContext === live?.context) return undefined;
  const isOnlyContext = owners.every((other) => releaseSpecOf(other).kubeContext === kubeContext);
  return lenient && isOnlyContext ? undefined : kubeContext;
}

/** What `.Capabilities` will hold of the releases that helmfile finishes before this one. */
async function apisBefore(owner: Manifest, owners: readonly Manifest[], parent: ParentStack): Promise<string[]> {
  const { file, after, group, kubeContext } = releaseSpecOf(owner);
  const afterByFile = new Map(owners.map(releaseSpecOf).map((spec) => [spec.file, spec.after]));
  const files = reachableFrom(after, (each) => afterByFile.get(each) ?? []);
  const before = owners.filter((other) => {
    const spec = releaseSpecOf(other);
    return spec.kubeContext === kubeContext && (spec.file === file ? spec.group < group : files.has(spec.file));
  });
  const results = await Promise.allSettled(before.map((other) => readHelmfileRelease(other, parent)));
  const manifests = results.flatMap((result) => (result.status === 'fulfilled' ? result.value.manifests : []));
  const apis = manifests
    .filter((manifest) => typeOf(manifest) === CRD)
    .flatMap(({ body }) => {
      const { group: apiGroup, kind } = kindDefinedBy(body);
      return servedVersionsOf(body).flatMap((version) => [`${apiGroup}/${version}`, `${apiGroup}/${version}/${kind}`]);
    });
  return distinct(apis);
}
