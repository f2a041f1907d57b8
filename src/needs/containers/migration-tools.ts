// Commands that fail until a database is migrated, and the commands that migrate it.
import type { Call } from '../shell/calls.ts';

export interface MigrationTool {
  /** Its name in explanations. */
  readonly title: string;
  /** The word that names it. That may follow another program, as in `bundle exec rails`. */
  readonly program: RegExp;
  /** These two are tried on the words after that. A command that checks does not migrate. */
  readonly checks: RegExp;
  readonly migrates: RegExp;
  /** With one of these variables, the entry point of its image migrates. */
  readonly switches?: readonly string[];
}

export const MIGRATION_TOOLS: readonly MigrationTool[] = [
  {
    title: 'Airflow',
    program: /^airflow$/,
    checks: /^db check-migrations( |$)/,
    migrates: /^(db (migrate|upgrade|init|reset)|upgradedb|initdb|standalone)( |$)/,
    switches: ['_AIRFLOW_DB_MIGRATE', '_AIRFLOW_DB_UPGRADE'],
  },
  {
    title: 'Django',
    program: /^(manage\.py|django-admin|django)$/,
    checks: /^migrate (.* )?--check( |$)/,
    migrates: /^migrate(?!.* --plan)( |$)/,
  },
  {
    title: 'Rails',
    program: /^(rails|rake)$/,
    checks: /^(?!.*db:(migrate|prepare|setup)( |$))(.* )?db:abort_if_pending_migrations( |$)/,
    migrates: /(^| )db:(migrate|prepare|setup|reset|schema:load)( |$)/,
  },
  {
    title: 'Prisma',
    program: /^prisma$/,
    checks: /^migrate status( |$)/,
    migrates: /^migrate (deploy|dev|reset)( |$)/,
  },
];

/** Returns what a call does with the tool, or `undefined` if it does not run it. */
export function useOf(tool: MigrationTool, { program, args }: Call): 'checks' | 'migrates' | 'other' | undefined {
  const words = [program, ...args];
  const position = words.findIndex((word) => tool.program.test(word.slice(word.lastIndexOf('/') + 1)));
  if (position < 0) return undefined;
  const rest = words.slice(position + 1).join(' ');
  return tool.checks.test(rest) ? 'checks' : tool.migrates.test(rest) ? 'migrates' : 'other';
}
