package starter_test

import (
	"cmp"
	"os"
	"strings"
	"testing"

	"github.com/edocs-dev/edocs/internal/starter"
)

// TestTables reads testdata/tables.txt, whose opening lines give its format.
func TestTables(t *testing.T) {
	text, err := os.ReadFile("testdata/tables.txt")
	if err != nil {
		t.Fatal(err)
	}
	for _, block := range strings.Split(strings.TrimSpace(string(text)), "\n\n")[1:] {
		lines := strings.Split(block, "\n")
		t.Run(lines[0], func(t *testing.T) {
			var columns []starter.Column
			var wants []string
			for _, line := range lines[1:] {
				want, line, _ := strings.Cut(line, " ")
				line, values, _ := strings.Cut(strings.TrimSpace(line), " = ")
				name, sqlType, _ := strings.Cut(line, ":")
				c := starter.Column{Name: name, Type: cmp.Or(sqlType, "VARCHAR")}
				if values != "" {
					c.Values = strings.Split(values, "|")
				}
				columns, wants = append(columns, c), append(wants, want)
			}
			for i, v := range starter.Judge(lines[0], columns) {
				access, doubtful := strings.CutSuffix(wants[i], "?")
				if string(v.Access) != access && (access != "hide" || v.Access == "allow") || doubtful && !v.Doubtful {
					t.Errorf("%s: got %+v, want %s", columns[i].Name, v, wants[i])
				}
			}
		})
	}
}

func TestWhatIsKnownBesideNameAndValues(t *testing.T) {
	for want, c := range map[starter.Verdict]starter.Column{
		{Access: "hash", Reason: "named like a phone number"}:                      {Name: "phone", Type: "VARCHAR", Key: true},
		{Access: "deny", Reason: "its values could not be read", Doubtful: true}:   {Name: "x", Type: "VARCHAR", Unread: true},
		{Access: "deny", Reason: "its comment calls it sensitive", Doubtful: true}: {Name: "x", Type: "BIGINT", Comment: "PII: do not export"},
	} {
		if got := starter.Judge("t", []starter.Column{c})[0]; got != want {
			t.Errorf("%+v: got %+v, want %+v", c, got, want)
		}
	}
}

func TestAKeyIsJudgedByItsNameToo(t *testing.T) {
	for _, c := range []struct{ table, column, want string }{
		{"employees", "ssn", "deny"},
		{"employees", "national_id", "deny"},
		{"dependents", "employee_ssn", "deny"},
		{"travellers", "passport_number", "deny"},
		{"cards", "card_number", "deny"},
		{"cards", "pin", "deny"},
		{"salary_history", "salary", "deny"},
		{"subscribers", "msisdn", "hash"},
		{"subscribers", "phone_number", "hash"},
		{"customers", "zip", "hash"},

		{"customers", "credit_card_id", "allow"},
		{"customers", "CreditCardID", "allow"},
		{"customers", "phone_id", "allow"},
		{"customers", "address_key", "allow"},
		{"employees", "salary_id", "allow"},
		{"employees", "emp_no", "allow"},
		{"taxes", "tax_id", "allow"},
		{"orders", "order_number", "allow"},
	} {
		key := starter.Column{Name: c.column, Type: "BIGINT", Key: true, Values: []string{"123456789", "987654321"}}
		if got := starter.Judge(c.table, []starter.Column{key})[0]; string(got.Access) != c.want {
			t.Errorf("%s.%s: got %+v, want %s", c.table, c.column, got, c.want)
		}
	}
}
