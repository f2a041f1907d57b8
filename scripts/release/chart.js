// The controller's Helm chart, made from what `tideway manifests` prints, so that the two cannot differ.
import { execFileSync } from 'node:child_process';
import { dump, loadAll } from 'js-yaml';

const NAMESPACE = 'release-namespace';
const EXTRA_ARGS = 'extra-args';
const POD_VALUES = ['nodeSelector', 'tolerations', 'affinity', 'imagePullSecrets'];

/** The files of the chart, by their paths in it. */
export function chartFiles({ version, description }, repository) {
  const [plain, withGrove] = [printed(), printed('--serve-grove')];
  const { spec } = plain.find(({ kind }) => kind === 'Deployment');
  const values = {
    image: { repository, tag: version },
    replicas: spec.replicas,
    resources: spec.template.spec.containers[0].resources,
    serveGrove: false,
    extraArgs: [],
    nodeSelector: {},
    tolerations: [],
    affinity: {},
    imagePullSecrets: [],
  };
  const chart = { apiVersion: 'v2', name: 'tideway', description, version, appVersion: version };
  const without = new Map(plain.map(templateOf));
  const templates = withGrove.map(templateOf).map(([path, text]) => [path, switched(text, without.get(path))]);
  return {
    'Chart.yaml': dump({ ...chart, kubeVersion: '>=1.30.0-0' }),
    'values.yaml': dump(values),
    ...Object.fromEntries(templates),
  };
}

function printed(...flags) {
  const args = ['dist/tideway.cjs', 'manifests', `--namespace=${NAMESPACE}`, ...flags];
  const text = execFileSync(process.execPath, args, { encoding: 'utf8', maxBuffer: 1 << 26 });
  // Helm makes the namespace of a release itself.
  return loadAll(text).filter(({ kind }) => kind !== 'Namespace');
}

function switched(withGrove, without) {
  if (withGrove === without) return without;
  return `{{- if .Values.serveGrove }}\n${withGrove}${without ? `{{- else }}\n${without}` : ''}{{- end }}\n`;
}

/** A path and its template. A string that starts with `helm:` stands for the JSON of a Helm expression. */
function templateOf(original) {
  const object = structuredClone(original);
  const { kind, metadata, spec } = object;
  // Helm never upgrades what is in crds/. Deleting a CRD would delete every Composition, so an uninstall keeps them.
  if (kind === 'CustomResourceDefinition')
    metadata.annotations = { ...metadata.annotations, 'helm.sh/resource-policy': 'keep' };
  if (kind === 'Deployment') {
    const pod = spec.template.spec;
    const [container] = pod.containers;
    spec.replicas = 'helm:.Values.replicas';
    container.image = 'helm:print .Values.image.repository ":" .Values.image.tag';
    container.resources = 'helm:.Values.resources';
    container.args.push(EXTRA_ARGS);
    for (const name of POD_VALUES) pod[name] = `helm:.Values.${name}`;
  }
  const text = dump(object, { lineWidth: -1, noRefs: true })
    .replaceAll('{{', '{{ "{{" }}')
    .replaceAll(`: ${NAMESPACE}\n`, ': helm:.Release.Namespace\n')
    .replaceAll(NAMESPACE, '{{ .Release.Namespace }}')
    .replace(new RegExp(`^( *- )${EXTRA_ARGS}$`, 'm'), '{{- range .Values.extraArgs }}\n$1{{ toJson . }}\n{{- end }}')
    .replace(/: '?helm:(.*?)'?$/gm, ': {{ $1 | toJson }}');
  return [`templates/${kind.toLowerCase()}-${metadata.name}.yaml`, text];
}
