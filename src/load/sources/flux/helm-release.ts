import { createHash } from 'node:crypto';
import { join } from 'node:path';
import semver from 'semver';
import { releaseNameOf, skipsCrds } from '../../../kube/helm-releases.ts';
import { listAt, textAt, textsAt, toYamlText, valueAt, type Json } from '../../../model/json.ts';
import { nameOf, type Manifest } from '../../../model/object.ts';
import { capabilitiesOf } from '../../config/load-options.ts';
import type { LoadContext } from '../../context/load-context.ts';
import { joinConfined, type Folder } from '../../files/confine.ts';
import { kindOfPath, readText, relativePath } from '../../files/files.ts';
import { existing } from '../../context/missing-path.ts';
import { mappedFolder, splitChartUrl, type RemoteChart } from '../../remote/remote.ts';
import { parseValues } from '../../render/helm/given-values.ts';
import { renderChart } from '../../render/helm/render-chart.ts';
import { buildOverlay } from '../../render/kustomize/render-overlay.ts';
import { LONGEST_RELEASE_NAME, type Release } from '../../render/release.ts';
import {
  lackingValues,
  LoadMessages,
  owningFiles,
  sourceMissing,
  UnreadSource,
  type Content,
} from '../../result/result.ts';
import { overlaid } from '../../yaml/transform-values.ts';
import { refuseSuspended } from '../deploy-guards.ts';
import { filesAt } from '../read-folder.ts';
import { liveOptionsOf, type LoadedSource, type ParentStack } from '../source.ts';
import { patchesIn, withCommonMetadata } from './kustomization.ts';
import { releaseValuesOf } from './release-values.ts';
import { clusterOf, describeReference, folderOf, referredTo, refuseIgnored } from './source-ref.ts';

const CRDS_FOLDER = /^[^/]+(\/charts\/[^/]+)*\/crds\//;

export async function readFluxRelease(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  const { context } = parent;
  const live = liveOptionsOf(owner, parent);
  const spec = valueAt(owner.body, 'spec');
  if (live?.upgrade && valueAt(spec, 'upgrade', 'preserveValues') === true)
    throw new UnreadSource(
      'unsupported-source',
      'its preserveValues needs the values of a Helm release; declare them all',
    );
  const { chart, files } = await releaseChartOf(owner, parent);
  const target = textAt(spec, 'targetNamespace');
  const namespace = target || owner.namespace || parent.namespace;
  const cluster = clusterOf(owner, parent);
  const messages = new LoadMessages();
  const { text, set, secretValues } = await owningFiles(
    () => [...filesAt(chart.path), ...files],
    () => releaseValuesOf(owner, parent, messages),
  );
  const release: Release = {
    chart,
    name: shortenedReleaseName(releaseNameOf(owner)),
    namespace,
    defaults: live && files.length > 0 ? defaultsFrom(files, context) : undefined,
    values: [...files.map((path) => ({ path })), { text }],
    set,
    secretValues,
    skipCrds: skipsCrds(owner),
    skipTests: valueAt(spec, 'test', 'enable') !== true,
    skipSchema: valueAt(spec, live?.upgrade ? 'upgrade' : 'install', 'disableSchemaValidation') === true,
    ...(live && cluster === undefined ? { live } : await capabilitiesOf(context.options, cluster)),
  };
  const rendering = renderChart(release, context).then((rendered) => postRender(rendered, owner, chart, context));
  const content = await rendering.catch((error: unknown) => {
    throw messages.assumed.some(({ code }) => code === 'unknown-values') ? lackingValues(error) : error;
  });
  return { ...content, messages: new LoadMessages(content.messages, messages), deployer: 'helm', namespace, cluster };
}

/** In Flux, `valuesFiles` take the place of the chart's values.yaml. */
function defaultsFrom(files: readonly string[], context: LoadContext): string {
  const layers = files.map((path) => {
    const text = readText(path);
    if (text === undefined) throw sourceMissing(`its values file ${context.show(path)} cannot be read`);
    return parseValues(text, context.show(path));
  });
  return toYamlText(layers.reduce(overlaid));
}

/** Applies `postRenderers` and `commonMetadata`. They never see crds/, of which Flux applies only the CRDs. */
async function postRender(rendered: Content, owner: Manifest, chart: Folder, context: LoadContext): Promise<Content> {
  const strategy = textAt(owner.body, 'spec', 'postRenderStrategy');
  const isInCrds = ({ template }: Manifest): boolean => CRDS_FOLDER.test(template ?? '');
  const isSeparateHook = ({ annotations }: Manifest): boolean =>
    (strategy === 'nohooks' || strategy === 'separate') && 'helm.sh/hook' in annotations;
  const folder = { ...chart, path: join(chart.repository, 'post-renderer') };
  const messages = new LoadMessages(rendered.messages);
  const edited = async (manifests: readonly Manifest[]): Promise<Manifest[]> => {
    let content = { ...rendered, manifests };
    for (const renderer of manifests.length > 0 ? listAt(owner.body, 'spec', 'postRenderers') : []) {
      const kustomize = valueAt(renderer, 'kustomize');
      const edits = { patches: patchesIn(kustomize), images: [...listAt(kustomize, 'images')] };
      content = await buildOverlay(folder, edits, context, { objects: content });
    }
    return withCommonMetadata(content.manifests, owner, messages);
  };
  const templated = rendered.manifests.filter((manifest) => !isInCrds(manifest));
  const hooks = templated.filter(isSeparateHook);
  const manifests = [
    ...rendered.manifests.filter((manifest) => isInCrds(manifest) && manifest.kind === 'CustomResourceDefinition'),
    ...(await edited(templated.filter((manifest) => !isSeparateHook(manifest)))),
    ...(strategy === 'separate' ? await edited(hooks) : hooks),
  ];
  return { ...rendered, manifests, messages };
}

export function shortenedReleaseName(name: string): string {
  if (name.length <= LONGEST_RELEASE_NAME) return name;
  return `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}

/** The files of a chart whose absence changes what it renders. */
const RENDERED_FILE = /(^|\/)((templates|crds)\/.*\.(ya?ml|json|tpl)|(Chart|values)\.yaml)$/;

async function releaseChartOf(owner: Manifest, parent: ParentStack): Promise<{ chart: Folder; files: string[] }> {
  const reference = valueAt(owner.body, 'spec', 'chartRef');
  if (textAt(reference, 'kind') === 'ExternalArtifact')
    return { chart: await chartAt(reference, '.', owner, parent), files: [] };
  const declarer = reference ? referredTo(reference, owner, parent) : owner;
  if (!declarer) throw absent(reference);
  if (declarer !== owner && parent.context.options.live) refuseSuspended(declarer, `its ${nameOf(declarer)}`);
  if (declarer.kind === 'OCIRepository') {
    return { chart: await fetched(artifactOf(declarer), valueAt(declarer.body, 'spec'), parent), files: [] };
  }

  const spec = declarer === owner ? valueAt(owner.body, 'spec', 'chart', 'spec') : valueAt(declarer.body, 'spec');
  const [name, source] = [textAt(spec, 'chart'), valueAt(spec, 'sourceRef')];
  if (name === undefined)
    throw new UnreadSource('source-missing', 'it names no chart; give it spec.chart or spec.chartRef');
  let chart: Folder;
  if (textAt(source, 'kind') === 'HelmRepository') {
    const repository = referredTo(source, declarer, parent);
    if (!repository && !parent.context.config.charts?.some((entry) => entry.name === name)) throw absent(source);
    const [url, version] = [textAt(repository?.body, 'spec', 'url') ?? '', textAt(spec, 'version') ?? ''];
    chart = await fetched({ kind: 'chart', url, name, version, plainHttp: isInsecure(repository) }, spec, parent);
  } else {
    chart = await chartAt(source, name, declarer, parent);
  }
  const names = [textAt(spec, 'valuesFile') ?? '', ...textsAt(spec, 'valuesFiles')].filter(Boolean);
  const mayBeMissing = valueAt(spec, 'ignoreMissingValuesFiles') === true;
  const found = (written: string): string | [] => {
    const path = joinConfined(chart.repository, written);
    return mayBeMissing && !kindOfPath(path) ? [] : existing({ ...chart, path }, { written }, parent.context);
  };
  const read = (): Promise<string[]> => Promise.resolve(names.flatMap(found));
  return { chart, files: await owningFiles(() => filesAt(chart.path), read) };
}

async function chartAt(
  reference: Json | undefined,
  path: string,
  from: Manifest,
  parent: ParentStack,
): Promise<Folder> {
  const source = await folderOf(reference, path, from, parent);
  const { folder } = source;
  const files = parent.context.options.live ? filesAt(folder.path) : [];
  const rendered = files.filter((file) => RENDERED_FILE.test(relativePath(folder.path, file)));
  refuseIgnored(rendered, source, parent.context);
  return folder;
}

function artifactOf(repository: Manifest): RemoteChart {
  const version = ['semver', 'tag'].map((key) => textAt(repository.body, 'spec', 'ref', key)).find(Boolean) ?? '';

  return {
    kind: 'chart',
    ...splitChartUrl(textAt(repository.body, 'spec', 'url') ?? ''),
    version: version === 'latest' ? '' : version,
    digest: textAt(repository.body, 'spec', 'ref', 'digest') || undefined,
    plainHttp: isInsecure(repository),
  };
}

function isInsecure(repository: Manifest | undefined): boolean {
  return valueAt(repository?.body, 'spec', 'insecure') === true;
}

/** `spec` is that of the OCIRepository or the HelmChart that asks for the chart. */
async function fetched(remote: RemoteChart, spec: Json | undefined, { context }: ParentStack): Promise<Folder> {
  const cause = context.options.live && !mappedFolder(remote, context.config) && whyHelmPullDiffers(remote, spec);
  if (cause) {
    const remedy = "give the chart's folder under `charts` in tideway.yaml";
    throw new UnreadSource('unsupported-source', `the source of its chart ${cause}; ${remedy}`);
  }
  return context.chartFolderOf(remote);
}

/** Why `helm pull` may give a chart that Flux would not use. */
function whyHelmPullDiffers({ digest, version }: RemoteChart, spec: Json | undefined): string | undefined {
  if (valueAt(spec, 'verify')) return 'asks for a signature that Tideway does not check';
  if (digest || valueAt(spec, 'chart')) return undefined;
  if (textAt(spec, 'ref', 'semver'))
    return textAt(spec, 'ref', 'semverFilter') && 'has a semverFilter, which Helm lacks';
  return semver.valid(version)
    ? undefined
    : `has the tag ${version || 'latest'}, and Helm pulls only versions and digests`;
}

function absent(reference: Json | undefined): UnreadSource {
  const name = describeReference(reference);
  return new UnreadSource(
    'not-fetched',
    `${name} is not in the input; add it, or give the chart's folder under \`charts\` in tideway.yaml`,
  );
}
