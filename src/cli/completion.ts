import { Argument, type Command } from 'commander';

/** Each asks the program itself, so it never falls behind the commands. With no answer, the shell offers files. */
const SCRIPTS = {
  bash: `_tideway() { COMPREPLY=($(tideway __complete "\${COMP_WORDS[@]:1:COMP_CWORD}")); }
complete -o default -F _tideway tideway`,
  zsh: `#compdef tideway
_tideway() {
  local -a found=(\${(f)"$(tideway __complete "\${(@)words[2,CURRENT]}")"})
  if (( $#found )); then compadd -a found; else _files; fi
}
compdef _tideway tideway`,
  fish: `complete -c tideway -a '(tideway __complete (commandline -opc)[2..] (commandline -ct))'`,
};

const STACK_ARGUMENTS = ['name', 'target'];

export function defineCompletion(program: Command): void {
  program
    .command('completion')
    .summary('print a completion script for bash, zsh or fish')
    .description('print the script that completes commands, flags and stack names in a shell')
    .addArgument(new Argument('<shell>').choices(Object.keys(SCRIPTS)))
    .action((shell: keyof typeof SCRIPTS) => console.log(SCRIPTS[shell]));
  program
    .command('__complete', { hidden: true })
    .argument('[words...]')
    .helpOption(false)
    .allowUnknownOption()
    .action(async (words: string[]) => {
      // bash makes three words of `--namespace=shop`.
      const before = words.slice(0, -1).filter((word) => word !== '=');
      const typed = words.at(-1) ?? '';
      // A half-written line or a cluster that is away gives no candidates, and no message in the middle of the prompt.
      const candidates = await candidatesAfter(program, before, typed).catch(() => []);
      for (const candidate of candidates) if (candidate.startsWith(typed)) console.log(candidate);
    });
}

async function candidatesAfter(parent: Command, before: readonly string[], typed: string): Promise<readonly string[]> {
  const [first = '', ...rest] = before;
  const child = parent.commands.find((each) => [each.name(), ...each.aliases()].includes(first));
  if (child) return candidatesAfter(child, rest, typed);
  if (parent.commands.length > 0 && before.length > 0) return [];

  const help = parent.createHelp();
  const last = parent.options.find(({ long, short }) => [long, short].includes(before.at(-1) ?? ''));
  if (last?.required) return last.argChoices ?? [];
  if (typed.startsWith('-')) return help.visibleOptions(parent).flatMap(({ long }) => long ?? []);
  if (parent.commands.length > 0) return help.visibleCommands(parent).map((each) => each.name());

  const { operands } = parent.configureOutput({ writeErr() {} }).parseOptions([...before]);
  const argument = parent.registeredArguments[operands.length];
  if (!argument || !STACK_ARGUMENTS.includes(argument.name())) return argument?.argChoices ?? [];
  return (await import('./commands/complete-stacks.ts')).stackNames(parent.opts());
}
