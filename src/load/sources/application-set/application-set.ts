import { applyMergePatch } from '../../../kube/merge-patch.ts';
import { isRecord, listAt, recordAt, textAt, valueAt, type Json, type JsonObject } from '../../../model/json.ts';
import { nameOf, originOf, type Manifest } from '../../../model/object.ts';
import { withoutReason } from '../../context/trust-boundary.ts';
import { Omissions } from '../../result/omissions.ts';
import { InvalidSource, LoadMessages, owningFiles, renderFailed, UnreadSource } from '../../result/result.ts';
import { parseValue } from '../../yaml/documents.ts';
import { withBody } from '../../yaml/manifests.ts';
import { mapTexts, overlaid } from '../../yaml/transform-values.ts';
import type { LoadedSource, ParentStack } from '../source.ts';
import { generate, kindOfGenerator, syntaxOf, type GeneratorRun, type Parameters } from './generators.ts';

const RESOURCES_FINALIZER = 'resources-finalizer.argocd.argoproj.io';

export async function readApplicationSet(owner: Manifest, parent: ParentStack): Promise<LoadedSource> {
  const read = { files: [] as string[], repositories: [], messages: new LoadMessages() };
  const run = { ...read, owner, parent, syntax: syntaxOf(valueAt(owner.body, 'spec')) };
  const namespace = owner.namespace || parent.namespace;
  const manifests = await owningFiles(
    () => read.files,
    () =>
      generateApplications(run, namespace).catch((error: unknown) => {
        const mayQuoteOutside = read.files.some((file) => parent.context.boundary.isOutside(file));
        if (!(error instanceof UnreadSource) || !mayQuoteOutside) throw error;
        const type = error instanceof InvalidSource ? InvalidSource : UnreadSource;
        throw new type(error.code, withoutReason('its template failed'));
      }),
  );
  return { ...read, manifests, deployer: 'argocd', namespace, cluster: parent.cluster };
}

async function generateApplications(run: GeneratorRun, namespace: string): Promise<Manifest[]> {
  const spec = valueAt(run.owner.body, 'spec');
  const applications = new Map<string, Manifest>();
  const { options, boundary } = run.parent.context;
  // The reason why a generator failed may quote a file of a mapped folder.
  const omissions = new Omissions(boundary.mapsOutside ? {} : options);
  for (const generator of listAt(spec, 'generators')) {
    const own = withoutBlanks(recordAt(generator, kindOfGenerator(generator), 'template'));
    const template = overlaid(recordAt(spec, 'template'), own);
    for (const parameters of (await omissions.attempt(generate(generator, run))) ?? []) {
      const application = applicationOf(template, parameters, namespace, run);
      if (applications.has(application.name)) throw renderFailed(`it generates Application ${application.name} twice`);
      applications.set(application.name, application);
    }
  }
  omissions.requireSome([...applications.keys()]);
  run.messages.add(omissions.content(nameOf(run.owner), run.owner.origin).messages);
  return [...applications.values()];
}

/** A generator's own template must spell out every required field, and an empty one changes nothing. */
function withoutBlanks(template: Readonly<JsonObject>): JsonObject {
  const entries = Object.entries(template).filter(([, value]) => value !== '' && value !== null);
  return Object.fromEntries(entries.map(([key, value]) => [key, isRecord(value) ? withoutBlanks(value) : value]));
}

function applicationOf(
  template: Json,
  parameters: Parameters,
  namespace: string,
  { owner, syntax }: GeneratorRun,
): Manifest {
  const spec = valueAt(owner.body, 'spec');
  const render = (text: string): string => syntax.render(text, parameters);
  const patch = parseValue(render(textAt(spec, 'templatePatch') ?? ''));
  if (patch === undefined) throw renderFailed('its templatePatch does not render to YAML');
  const { metadata, spec: wanted } = applyMergePatch(mapTexts(template, render), recordAt(patch));
  const preserves = valueAt(spec, 'syncPolicy', 'preserveResourcesOnDeletion') === true;
  const finalizers = preserves || listAt(metadata, 'finalizers').length > 0 ? undefined : [RESOURCES_FINALIZER];
  // A RollingSync starts each sync itself, with five retries unless the Application has a number of its own.
  const isRolled = textAt(spec, 'strategy', 'type') === 'RollingSync' && !valueAt(wanted, 'syncPolicy', 'retry');
  const body = {
    apiVersion: 'argoproj.io/v1alpha1',
    kind: 'Application',
    metadata: applyMergePatch(metadata, { namespace, finalizers }),
    spec: isRolled ? applyMergePatch(wanted, { syncPolicy: { retry: { limit: 5 } } }) : wanted,
  };

  const lineOf: Manifest['lineOf'] = (path) => originOf({ object: owner, path: ['spec', 'template', ...path] }).line;
  const messages = new LoadMessages();
  const [application] = withBody({ ...owner, lineOf }, body, messages);
  if (!application)
    throw renderFailed(`an Application that it generates is not valid: ${messages.problems[0]?.message}`);
  return application;
}
