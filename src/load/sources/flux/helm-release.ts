import { createHash } from 'node:crypto';
import { join } from 'node:path';
import { listAt, textAt, toJsonText, valueAt } from '../../../model/json.ts';
import { keyOf, type Manifest } from '../../../model/object.ts';
import type { LiveOptions } from '../../config/load-options.ts';
import type { LoadContext } from '../../context/load-context.ts';
import type { Folder } from '../../files/confine.ts';
import { readText } from '../../files/files.ts';
import { LONGEST_RELEASE_NAME, type Release } from '../../render/helm/release.ts';
import { renderChart } from '../../render/helm/render-chart.ts';
import { editObjects } from '../../render/kustomize/render-overlay.ts';
import { joinContents, withoutManifests, type Content } from '../../result/content.ts';
import { owningFiles, sourceMissing, UnreadSource } from '../../result/errors.ts';
import { LoadMessages } from '../../result/messages.ts';
import { overlaid } from '../../yaml/transform-values.ts';
import { capabilitiesOf } from '../capabilities.ts';
import { filesAt } from '../read-folder.ts';
import type { LoadedSource, ParentStack } from '../source.ts';
import { patchesIn, withCommonMetadata } from './kustomize-edits.ts';
import { releaseChartOf } from './release-chart.ts';
import { parseValues, releaseValuesOf } from './release-values.ts';
import { clusterOf } from './source-ref.ts';

const CRDS_FOLDER = /^[^/]+(\/charts\/[^/]+)*\/crds\//;

export async function readFluxRelease(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  const { context } = parent;
  const live = liveOf(owner, parent);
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
    name: shortened(textAt(spec, 'releaseName') || (target ? `${target}-${owner.name}` : owner.name)),
    namespace,
    defaults: live && files.length > 0 ? defaultsFrom(files, context) : undefined,
    values: [...files.map((path) => ({ path })), { text }],
    set,
    secretValues,
    skipCrds: textAt(spec, 'install', 'crds') === 'Skip' || valueAt(spec, 'install', 'skipCRDs') === true,
    skipTests: valueAt(spec, 'test', 'enable') !== true,
    skipSchema: valueAt(spec, live?.upgrade ? 'upgrade' : 'install', 'disableSchemaValidation') === true,
    ...(cluster === undefined ? { live } : await capabilitiesOf(cluster, context)),
  };
  const content = await postRender(await renderChart(release, context), owner, chart, context);
  return { ...joinContents([content, withoutManifests([], messages)]), deployer: 'helm', namespace, cluster };
}

/** A HelmRelease that is new is an install, whatever the revision of the stack that it joins. */
function liveOf(owner: Manifest, { context, cluster, namespace }: ParentStack): LiveOptions | undefined {
  const { live } = context.options;
  const key = keyOf({ ...owner, cluster, namespace: owner.namespace || namespace });
  return live?.isNew?.(key) ? { ...live, upgrade: false, revision: 1 } : live;
}

/** In Flux, `valuesFiles` take the place of the chart's values.yaml. */
function defaultsFrom(files: readonly string[], context: LoadContext): string {
  const layers = files.map((path) => {
    const text = readText(path);
    if (text === undefined) throw sourceMissing(`its values file ${context.show(path)} cannot be read`);
    return parseValues(text, context.show(path));
  });
  return toJsonText(layers.reduce(overlaid));
}

/** Applies `postRenderers` and `commonMetadata`. They never see crds/, of which Flux applies only the CRDs. */
async function postRender(rendered: Content, owner: Manifest, chart: Folder, context: LoadContext): Promise<Content> {
  const strategy = textAt(owner.body, 'spec', 'postRenderStrategy');
  const isInCrds = ({ template }: Manifest): boolean => CRDS_FOLDER.test(template ?? '');
  const isSeparateHook = ({ annotations }: Manifest): boolean =>
    (strategy === 'nohooks' || strategy === 'separate') && 'helm.sh/hook' in annotations;
  const folder = { ...chart, path: join(chart.repository, 'post-renderer') };
  const messages = new LoadMessages();
  messages.add(rendered.messages);
  const edited = async (manifests: readonly Manifest[]): Promise<Manifest[]> => {
    let content = { ...rendered, manifests };
    for (const renderer of manifests.length > 0 ? listAt(owner.body, 'spec', 'postRenderers') : []) {
      const kustomize = valueAt(renderer, 'kustomize');
      const edits = { patches: patchesIn(kustomize), images: [...listAt(kustomize, 'images')] };
      content = await editObjects(content, folder, edits, context);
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

function shortened(name: string): string {
  if (name.length <= LONGEST_RELEASE_NAME) return name;
  return `${name.slice(0, 40)}-${createHash('sha256').update(name).digest('hex').slice(0, 12)}`;
}
