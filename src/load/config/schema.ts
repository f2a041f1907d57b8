import * as v from 'valibot';
import { fieldName } from '../../kube/field-path.ts';
import { CODES, type Code } from '../../model/finding-codes.ts';
import type { Path } from '../../model/json.ts';
import { didYouMean } from '../../model/spelling.ts';
import { DEPLOYER_NAMES } from '../../model/stack.ts';
import { described, RuleSchema } from '../../needs/rules/rule.ts';
import { describeIssue, pathOfIssue } from '../yaml/schema-issues.ts';

const CODE_NAMES = Object.keys(CODES) as Code[];

const Acceptance = v.strictObject({
  code: v.pipe(v.string(), v.description('The code of the finding.')),
  object: v.pipe(
    v.string(),
    v.regex(/^[^/]+(\/[^/]+){1,2}$/, 'expected Kind/name or Kind/namespace/name'),
    v.description('An object that the finding names, as Kind/name or Kind/namespace/name. Globs are allowed.'),
  ),
  phase: described(v.picklist(['install', 'update', 'teardown']), 'Only in this phase.'),
  reason: v.pipe(v.string(), v.nonEmpty('give a reason'), v.description('Why it is acceptable.')),
});

const Severity = v.strictObject({
  code: described(
    v.picklist(CODE_NAMES, ({ input }) => `unknown code "${String(input)}"${didYouMean(String(input), CODE_NAMES)}`),
    'Only findings with this code; all by default.',
  ),
  phase: described(v.picklist(['install', 'update', 'teardown']), 'Only in this phase.'),
  level: v.pipe(
    // YAML 1.1 reads an unquoted `off` as false.
    v.union([v.picklist(['error', 'warning', 'off']), v.literal(false)], 'expected error, warning or off'),
    v.description('An error fails `check`, a warning does not, and what is off is not reported.'),
  ),
});

const text = (description: string): v.GenericSchema<string> =>
  v.pipe(v.string(), v.nonEmpty('it is empty'), v.description(description));
const textMap = v.record(v.string(), v.string('put the value in quotes'));

const Repository = v.strictObject({
  url: text('The URL by which sources name it.'),
  revision: described(v.string('put the revision in quotes'), 'Only for this revision; for all by default.'),
  path: text('Its folder, from the folder of this file.'),
});

const Chart = v.strictObject({
  name: text('The name of the chart.'),
  repository: described(v.string(), 'Only from this repository URL; from any by default.'),
  version: described(v.string('put the version in quotes'), 'Only for this version; for all by default.'),
  path: text('Its folder, from the folder of this file.'),
});

const Plugin = v.strictObject({
  name: text('The name of an Argo CD config management plugin. Globs are allowed.'),
  as: v.pipe(v.picklist(['helm', 'kustomize', 'directory']), v.description('The tool that gives the same objects.')),
  valuesEnv: described(v.string(), 'The entry of `plugin.env` that holds the Helm values, as YAML.'),
});

const Cluster = v.strictObject({
  name: text('Its name in Argo CD.'),
  server: text('The URL of its API server.'),
  labels: described(textMap, 'The labels of its cluster Secret.'),
  annotations: described(textMap, 'The annotations of its cluster Secret.'),
});

const paths = v.union(
  [text('A path.'), v.pipe(v.array(text('A path.')), v.nonEmpty('it is empty'))],
  'expected a path or a list of paths',
);

const Target = v.strictObject({
  name: described(
    text('A name.'),
    'What the result calls it, and what --against knows it by; its path and values by default.',
  ),
  path: v.pipe(
    paths,
    v.description('A chart, an overlay, a folder or a file, or a list of them, from the folder of this file.'),
  ),
  values: described(paths, 'Values files for the chart, from the folder of this file. Later ones win.'),
  release: described(
    v.pipe(v.string(), v.regex(/^[a-z0-9]([a-z0-9.-]{0,51}[a-z0-9])?$/, 'it is not a valid release name')),
    "The name of the Helm release; the chart's name by default.",
  ),
  namespace: described(
    v.pipe(v.string(), v.regex(/^[a-z0-9]([a-z0-9-]{0,61}[a-z0-9])?$/, 'it is not a valid name')),
    'Where objects that name no namespace go.',
  ),
  environment: described(text('A name.'), 'The environment of a helmfile.'),
  deployer: described(v.picklist(DEPLOYER_NAMES), 'The tool that deploys it; detected by default.'),
  snapshot: described(text('A path.'), 'What `tideway snapshot` wrote of its cluster, from the folder of this file.'),
});

export type TargetSpec = v.InferOutput<typeof Target>;

export const ConfigSchema = v.strictObject({
  $schema: v.optional(v.string()),
  targets: described(v.array(Target), 'What `check` checks when it is given no path. `tideway init` writes them.'),
  rules: described(v.array(RuleSchema), 'What objects need and bring, beyond what Kubernetes itself says.'),
  accept: described(v.array(Acceptance), 'Findings that are known, and that must not fail `check`.'),
  severity: described(
    v.array(Severity),
    'How much findings count, by code and phase. The last entry that matches wins.',
  ),
  repositories: described(v.array(Repository), 'Local folders that stand for repositories.'),
  charts: described(v.array(Chart), 'Local folders that stand for remote charts.'),
  plugins: described(v.array(Plugin), 'What Argo CD plugins do. Tideway never runs one.'),
  clusters: described(v.array(Cluster), 'The clusters that Argo CD knows.'),
  ignore: described(
    v.array(text('A glob, from the folder of this file.')),
    'Files and folders to skip when looking for entry points.',
  ),
  argocd: described(
    v.strictObject({
      version: described(
        v.pipe(
          v.string('put the version in quotes'),
          v.regex(/^v?\d+\.\d+(\.\d+)?$/, 'expected a version such as "3.4"'),
        ),
        'The version of Argo CD; "3.4" by default.',
      ),
      healthChecks: described(
        v.array(v.string()),
        'The kinds that have a custom health check, as group/Kind. Globs are allowed.',
      ),
    }),
    'How Argo CD is set up.',
  ),
  helm: described(
    v.strictObject({
      version: described(v.picklist([3, 4]), 'The major version of Helm; 4 by default.'),
      wait: described(v.union([v.boolean(), v.literal('legacy')]), 'Whether `--wait` is given; true by default.'),
      waitForJobs: described(v.boolean(), 'Whether `--wait-for-jobs` is given; false by default.'),
      kubeVersion: described(v.string('put the version in quotes'), 'The Kubernetes version that charts see.'),
      apiVersions: described(v.array(v.string()), 'API versions that charts see, besides the built-in ones.'),
    }),
    'How Helm is run.',
  ),
});

export type ConfigFile = v.InferOutput<typeof ConfigSchema>;

interface Shape {
  readonly type: string;
  readonly entries?: Readonly<Record<string, Shape>>;
  readonly wrapped?: Shape;
  readonly item?: Shape;
  readonly value?: Shape;
}

export function explainIssue(issue: v.BaseIssue<unknown>): { path: Path; message: string } {
  const path = pathOfIssue(issue);
  if (issue.expected === 'never') {
    const known = Object.keys(shapeAt(path.slice(0, -1))?.entries ?? {});
    const hint = didYouMean(String(path.at(-1)), known) || `; the keys here are ${known.join(', ')}`;
    return { path, message: `unknown key ${fieldName(path)}${hint}` };
  }
  return { path, message: describeIssue(issue) };
}

function shapeAt(path: Path): Shape | undefined {
  let shape: Shape | undefined = ConfigSchema;
  for (const step of path) {
    const child: Shape | undefined = shape?.entries?.[step] ?? shape?.item ?? shape?.value;
    shape = child?.wrapped ?? child;
  }
  return shape;
}
