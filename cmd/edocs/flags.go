package main

import (
	"encoding/json"
	"errors"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/edocs-dev/edocs/aauth"
	"github.com/edocs-dev/edocs/internal/refusal"
)

func jsonFlag(cmd *cobra.Command, into json.Unmarshaler, name, usage string) {
	cmd.Flags().Func(name, usage+", as `JSON`", func(text string) error {
		if strings.TrimSpace(text) == "" { // as a schema, it would let everything through
			return errors.New("it is empty")
		}
		return into.UnmarshalJSON([]byte(text))
	})
}

// argsBeforeDash accepts n arguments, and any more after "--".
func argsBeforeDash(n int) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if dash := cmd.ArgsLenAtDash(); dash != n && (dash >= 0 || len(args) != n) {
			return refusal.Invalid("it takes %d arguments, and more only after --", n)
		}
		return nil
	}
}

// serverIDs reads the addresses of servers.
func serverIDs(urls ...string) (ids []aauth.ServerID, err error) {
	for _, url := range urls {
		id, err := aauth.ServerOf(url)
		if err != nil {
			return nil, refusal.Invalid("%v", err)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

// serverID reads one address, or none if url is empty.
func serverID(url string) (aauth.ServerID, error) {
	if url == "" {
		return "", nil
	}
	ids, err := serverIDs(url)
	if err != nil {
		return "", err
	}
	return ids[0], nil
}

func require(cmd *cobra.Command, flags ...string) {
	for _, name := range flags {
		_ = cmd.MarkFlagRequired(name) // fails only for a flag that does not exist
	}
}

// refuseRepeats makes it an error to give twice a flag that takes one value.
func refuseRepeats(flags *pflag.FlagSet) {
	flags.VisitAll(func(flag *pflag.Flag) {
		if _, many := flag.Value.(pflag.SliceValue); !many {
			flag.Value = single{flag.Value, flag}
		}
	})
}

type single struct {
	pflag.Value
	flag *pflag.Flag
}

func (s single) Set(text string) error {
	if s.flag.Changed {
		return errors.New("it can be given only once")
	}
	return s.Value.Set(text)
}
