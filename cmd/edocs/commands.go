package main

import (
	"cmp"
	"context"
	"errors"
	"slices"

	"github.com/spf13/cobra"

	"github.com/edocs-dev/edocs/internal/refusal"
	"github.com/edocs-dev/edocs/internal/version"
)

func rootCommand() *cobra.Command {
	c := &cli{}
	root := &cobra.Command{
		Use:           "edocs",
		Short:         "Let AI agents work with data that they must not simply be handed",
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.PersistentFlags().StringVar(&c.dirFlag, "dir", "", "the node's `folder` (default $EDOCS_DIR, else edocs in your configuration folder)")
	root.PersistentFlags().BoolVar(&c.json, "json", false, "print results as JSON")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, cmd := range commands {
			cmd.GroupID = title
		}
		root.AddCommand(commands...)
	}
	section("Serve data", c.demoCommand(), c.serveCommand(), c.firstStep(c.queryCommand()), c.policyCommand(), c.keyCommand())
	section("Share documents", c.docCommand(), c.ruleCommand(), c.requestCommand(), c.functionCommand(), c.lineageCommand(), c.peerCommand())
	section("Manage people and agents", c.loginCommand(), c.personCommand(), c.agentCommand(), c.consentCommand(), c.missionCommand(), c.resourceCommand())
	section("Connect a coding agent", c.configureCommand(), c.launchCommand(), c.bridgeCommand(), c.proxyCommand(), c.projectCommand())
	section("Operate", c.doctorCommand(), c.auditCommand(), c.backupCommand(), c.restoreCommand(), c.identityCommand(), c.gatewayCommand())
	root.AddCommand(c.versionCommand())
	return root
}

// execute runs the command line. A mistake in it is answered with how the command is written.
func execute(ctx context.Context) error {
	root, understood := rootCommand(), false
	root.PersistentPreRunE = func(cmd *cobra.Command, args []string) error {
		err := cmp.Or(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups(), checkNoneEmpty(cmd, args))
		understood = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if r, ok := errors.AsType[*refusal.Error](err); err == nil || understood || ok && r.Hint != "" {
		return err
	}
	hint := "See `" + cmd.CommandPath() + " --help`."
	if !cmd.HasSubCommands() {
		hint += " Usage: " + cmd.UseLine()
	}
	return refusal.Invalid("%v", err).WithHint("%s", hint)
}

// checkNoneEmpty catches a script's variable that was never set. Left out, each
// of these would mean more: the owner for a person, any source, another node.
func checkNoneEmpty(cmd *cobra.Command, args []string) error {
	if dash := cmd.ArgsLenAtDash(); dash >= 0 {
		args = args[:dash]
	}
	if slices.Contains(args, "") && !cmd.DisableFlagParsing { // a shell asks to complete an empty word
		return refusal.Invalid("an argument is empty")
	}
	for _, name := range []string{"dir", "person", "role", "from", "admin-listen"} {
		clears := name == "from" && cmd.Name() == "edit"
		if flag := cmd.Flag(name); flag != nil && flag.Changed && flag.Value.String() == "" && !clears {
			return refusal.Invalid("--%s is empty", name)
		}
	}
	return nil
}
