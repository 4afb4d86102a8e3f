//! The 22 TPC-H queries, from the specification's templates and its validation parameters.

use tpchgen::q_and_a::queries as templates;

/// The template's view, as a common table expression.
const Q15: &str = "
    with revenue (supplier_no, total_revenue) as (
        select l_suppkey, sum(l_extendedprice * (1 - l_discount))
        from lineitem
        where l_shipdate >= date ':1' and l_shipdate < date ':1' + interval '3' month
        group by l_suppkey)
    select s_suppkey, s_name, s_address, s_phone, total_revenue
    from supplier, revenue
    where s_suppkey = supplier_no and total_revenue = (select max(total_revenue) from revenue)
    order by s_suppkey";

pub fn all(scale: f64) -> [String; 22] {
    let stock_fraction = format!("{:.12}", 0.0001 / scale);
    let sizes = ["49", "14", "23", "45", "19", "3", "36", "9"];
    [
        // Spark's intervals take no precision.
        fill(&templates::Q1.replace("day (3)", "day"), &["90"]),
        fill(templates::Q2, &["15", "BRASS", "EUROPE"]) + " limit 100",
        fill(templates::Q3, &["BUILDING", "1995-03-15"]) + " limit 10",
        fill(templates::Q4, &["1993-07-01"]),
        fill(templates::Q5, &["ASIA", "1994-01-01"]),
        fill(templates::Q6, &["1994-01-01", "0.06", "24"]),
        fill(templates::Q7, &["FRANCE", "GERMANY"]),
        fill(templates::Q8, &["BRAZIL", "AMERICA", "ECONOMY ANODIZED STEEL"]),
        fill(templates::Q9, &["green"]),
        fill(templates::Q10, &["1993-10-01"]) + " limit 20",
        fill(templates::Q11, &["GERMANY", stock_fraction.trim_end_matches('0')]),
        fill(templates::Q12, &["MAIL", "SHIP", "1994-01-01"]),
        fill(templates::Q13, &["special", "requests"]),
        fill(templates::Q14, &["1995-09-01"]),
        fill(Q15, &["1996-01-01"]),
        fill(templates::Q16, &[&["Brand#45", "MEDIUM POLISHED"][..], &sizes].concat()),
        fill(templates::Q17, &["Brand#23", "MED BOX"]),
        fill(templates::Q18, &["300"]) + " limit 100",
        fill(templates::Q19, &["Brand#12", "Brand#23", "Brand#34", "1", "10", "20"]),
        fill(templates::Q20, &["forest", "1994-01-01", "CANADA"]),
        fill(templates::Q21, &["SAUDI ARABIA"]) + " limit 100",
        fill(templates::Q22, &["13", "31", "23", "29", "30", "18", "17"]),
    ]
}

fn fill(template: &str, parameters: &[&str]) -> String {
    let mut sql = template.trim_end_matches(';').to_owned();
    // From the last, so that `:10` is not taken for `:1`.
    for (index, parameter) in parameters.iter().enumerate().rev() {
        sql = sql.replace(&format!(":{}", index + 1), parameter);
    }
    sql
}
