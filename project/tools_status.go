package project

type bootstrapReply struct {
	header
	Description
	Tools []string `json:"tools"`
}

func (r *registry) bootstrap(x *index, _ struct{}) (bootstrapReply, error) {
	return bootstrapReply{x.header(), x.describe(), r.names}, nil
}

type statusReply struct {
	header
	SourceHash  string         `json:"source_hash"`
	Nodes       map[Kind]int   `json:"nodes"`
	Files       map[string]int `json:"files_by_language"`
	References  int            `json:"references"`
	Bytes       int            `json:"bytes"`
	NotIndexed  int            `json:"not_indexed"`
	ParseErrors int            `json:"parse_errors"`
	Watching    bool           `json:"watching"` // else each call looks at every file's stamp
}

func (x *index) status(struct{}) (statusReply, error) {
	out := statusReply{header: x.header(), SourceHash: x.sourceHash, Nodes: map[Kind]int{}, Files: map[string]int{}, Bytes: x.size, Watching: x.watcher.on()}
	for _, e := range x.order {
		if e.skipped != "" {
			out.NotIndexed++
		}
		if e.kind != "" {
			out.Nodes[e.kind]++
		}
		if s := e.source; s != nil {
			out.Files[s.adapter.Language()]++
			out.References += len(s.outline.Refs)
			if len(s.nodes) > 1 {
				out.Nodes[s.nodes[1].kind] += len(s.nodes) - 1
			}
			if s.problem != "" {
				out.ParseErrors++
			}
		}
	}
	return out, nil
}

func (x *index) sync(none struct{}) (statusReply, error) {
	if err := x.refresh(true); err != nil {
		return statusReply{}, err
	}
	return x.status(none)
}
