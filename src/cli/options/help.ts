// The headings and the examples of --help.
import type { Command } from 'commander';

/** Each heads flags that are the same in every command that has them. */
export const FLAG_GROUPS = {
  chart: 'Chart and helmfile flags:',
  cluster: 'Cluster flags:',
  controller: 'Controller flags:',
};

/** Lists the flags that `add` defines under a heading of their own. */
export function inGroup(command: Command, group: keyof typeof FLAG_GROUPS, add: () => unknown): Command {
  command.optionsGroup(FLAG_GROUPS[group]);
  add();
  return command.optionsGroup('');
}

const SOURCES = ['NAME -f CHART --values FILE', 'NAME -f FOLDER', '-f helmfile.yaml -e ENVIRONMENT'];

/** What follows each command's name. A usage error repeats the first. */
const EXAMPLES: Readonly<Record<string, readonly string[]>> = {
  check: ['PATH --as argocd', 'CHART --values FILE', '--fetch --against origin/main'],
  health: ['-f objects.yaml'],
  rehearse: ['PATH --then NEXT_PATH'],
  plan: SOURCES,
  apply: SOURCES,
  get: ['values NAME', 'manifest NAME --revision 1'],
  why: ['deployment/web -n shop', 'NAME'],
  learn: ['> learned.yaml', '-f PATH --disposable CONTEXT'],
  manifests: ['--image IMAGE | kubectl apply --server-side -f -'],
};

export function defineExamples(program: Command): void {
  for (const command of program.commands) {
    const examples = EXAMPLES[command.name()]?.map((rest) => `${program.name()} ${command.name()} ${rest}`);
    if (!examples) continue;
    command.addHelpText('after', ['\nExamples:', ...examples].join('\n  '));
    command.showHelpAfterError(`(as in \`${examples[0]}\`; add --help for usage)`);
  }
}
