import * as v from 'valibot';
import { described, RuleSchema } from '../needs/rule.ts';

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

export const ConfigSchema = v.strictObject({
  $schema: v.optional(v.string()),
  rules: described(v.array(RuleSchema), 'What objects need and bring, beyond what Kubernetes itself says.'),
  accept: described(v.array(Acceptance), 'Findings that are known, and that must not fail `check`.'),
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
    }),
    'How Helm is run.',
  ),
});

export type ConfigFile = v.InferOutput<typeof ConfigSchema>;
